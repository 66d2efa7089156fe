"""Numbers as people write them: `1,234.5`, `1.234,5`, `(12)`, `$5`, `3 kg`."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tabular.parsing import text as texts
from app.tabular.parsing.text import Indices, Mask

EXACT_INTEGERS = 2**53
CURRENCIES = ("$", "€", "£", "¥", "₹", "₩", "₽", "₺", "R$", "US$")
INFINITIES = frozenset(
    sign + word for sign in ("", "-", "+") for word in ("inf", "infinity", "∞")
)

_CURRENCY = "|".join(map(re.escape, CURRENCIES))
_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[{_MINUS}+])?(?:(?P<before>{_CURRENCY}) ?)?"
    rf"(?P<inner>[{_MINUS}(])?"
    r"(?P<digits>[.,]?9(?:[9.,]|[ '\N{RIGHT SINGLE QUOTATION MARK}](?=9))*)"
    r"(?P<exponent>[eE][-+]?9{1,3})?"
    rf"(?P<trailing>-)?(?P<after> ?(?:{_CURRENCY}|%|°[CF]?)| [^\W\d_][\w/²³]{{0,7}})?"
    r"(?P<close>\))?"
)
# Groups of three, or India's twos before a last three.
_GROUPED = re.compile(r"9{1,3}(\D)999(?:(?:\1)999)*")
_LAKHS = re.compile(r"99?(,)(?:99,)+999")


class Mark(IntEnum):
    """What a number's text says of the decimal mark."""

    NONE = 0
    POINT = 1
    COMMA = 2
    POINT_OR_GROUP = 3  # 1.234
    COMMA_OR_GROUP = 4  # 1,234


@dataclass(frozen=True)
class NumberFormat:
    """How to read every number of one shape."""

    keep: list[int]  # Offsets of the bytes that make a plain number.
    negative: bool
    mark: Mark
    thousands: str | None
    unit: str | None
    is_label: bool  # `1. Basic` and `2- Good` are items of a list.


@lru_cache(maxsize=4096)
def format_of(shape: bytes) -> NumberFormat | None:
    """The format of numbers with this shape, or None if they are not numbers."""
    written = shape.decode()
    match = _NUMBER.fullmatch(written)
    if match is None:
        return None
    signs = [s for s in match.group("open", "sign", "inner", "trailing") if s]
    if len(signs) > 1 or ("(" in signs) != bool(match["close"]):
        return None
    if match["before"] and match["after"]:
        return None
    marks = _marks(match["digits"])
    if marks is None:
        return None
    mark, thousands = marks
    if match["exponent"] and mark > Mark.COMMA:
        mark = Mark(mark - 2)
    end = max(match.end("digits"), match.end("exponent"))
    keep = [
        len(written[:index].encode())
        for index in range(match.start("digits"), end)
        if written[index] != thousands
    ]
    unit = (match["before"] or match["after"] or "").strip() or None
    is_listed = match["digits"][-1] == "." or bool(match["trailing"])
    is_label = is_listed and (unit or "").isalpha()
    return NumberFormat(keep, signs not in ([], ["+"]), mark, thousands, unit, is_label)


def singular(unit: str | None) -> str | None:
    """What `1 star` and `3 stars` have in common. `m` and `ms` stay apart."""
    return unit.removesuffix("s") if unit and len(unit) > 2 else unit


def _marks(digits: str) -> tuple[Mark, str | None] | None:
    """The decimal mark and the thousands mark of a run of digits and marks."""
    if match := re.fullmatch(r"9{1,3}([.,])999", digits):
        return Mark.POINT_OR_GROUP if match[1] == "." else Mark.COMMA_OR_GROUP, None
    for decimal, mark in ((".", Mark.POINT), (",", Mark.COMMA)):
        whole, has_mark, fraction = digits.partition(decimal)
        if fraction.strip("9"):
            continue
        if not whole.strip("9"):
            return mark if has_mark else Mark.NONE, None
        if groups := _GROUPED.fullmatch(whole) or _LAKHS.fullmatch(whole):
            is_evidence = has_mark or groups[1] in ".,"
            return mark if is_evidence else Mark.NONE, groups[1]
    return None


@dataclass
class ParsedNumbers:
    """The numbers among a normalized column's cells.

    `values` is NaN where a cell is not a number. It reads `1,234` and `1.234` both as
    a little over one: `marks` tells which cells are ambiguous.
    """

    text: pa.Array
    values: NDArray[np.float64]
    plain: Mask  # Cells that Arrow read by itself.
    formats: list[tuple[NumberFormat, Indices, pa.Array]] = field(default_factory=list)
    typed: Mask | None = None  # Cells given as numbers: their 1.234 is unambiguous.

    @cached_property
    def found(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        marks = np.zeros(len(self.values), np.uint8)
        data, offsets = texts.buffers(self.text)
        if self.plain.any() and (data == ord(".")).any():
            point = pc.find_substring(self.text, ".").fill_null(-1).to_numpy()
            has_point = self.plain & (point >= 0)
            three_decimals = (np.diff(offsets) - point == 4) & (point <= 4)
            marks[has_point] = Mark.POINT
            marks[has_point & three_decimals] = Mark.POINT_OR_GROUP
        for form, rows, _ in self.formats:
            marks[rows] = form.mark
        if self.typed is not None:
            marks[self.typed] = Mark.NONE
        ambiguous = np.flatnonzero(marks > Mark.COMMA)
        size = np.abs(self.values[ambiguous])
        marks[ambiguous[(size < 1) | (size >= 1000)]] -= 2  # 0.125 has no thousands.
        return marks

    def has_leading_zeros(self) -> bool:
        """Whether any number is written as a code is: `007`."""
        data, offsets = texts.buffers(self.text)
        starts = offsets[:-1]
        zeros = data.take(starts, mode="clip") == ord("0")
        starts = starts[zeros & self.found & (np.diff(offsets) > 1)]
        return bool(texts.is_digit(data[starts + 1]).any())

    def with_plus(self) -> Mask:
        data, offsets = texts.buffers(self.text)
        return np.asarray(
            self.found & (data.take(offsets[:-1], mode="clip") == ord("+"))
        )

    def with_bare_exponent(self) -> Mask:
        """Such as `1E5`. Programs write `1e+05`, `1E+05` or `1.0E5`."""
        if not (texts.buffers(self.text)[0] == ord("E")).any():
            return np.zeros(len(self.values), np.bool_)
        bare = pc.match_substring_regex(self.text, r"^\d+E\d+$").fill_null(False)
        return np.asarray(self.found & bare.to_numpy(zero_copy_only=False))

    def decimal_places(self) -> set[int]:
        """How many digits stand after the last mark, in any of the numbers."""
        shapes = texts.group_by_shape(self.text, self.found)
        decimals = (re.search(rb"[.,](9*)[^9]*$", shape) for shape, _ in shapes)
        return {len(match[1]) if match else 0 for match in decimals}

    def exact_integers(self, rows: Indices) -> list[int]:
        """The whole numbers in these rows, with the digits that a float would lose."""
        digits = self.text
        if self.formats:
            cells = np.array(digits.to_pylist(), object)
            for form, indices, plain in self.formats:
                cells[indices] = ["-" * form.negative + c for c in plain.to_pylist()]
            digits = pa.array(cells, pa.string())
        return [
            int(value) if "e" in cell.lower() else _whole_part(cell)
            for cell, value in zip(
                digits.take(rows).to_pylist(), self.values[rows].tolist(), strict=True
            )
        ]


def _whole_part(cell: str) -> int:
    """By way of Decimal, as `int` refuses over 4,300 digits, even leading zeros."""
    return int(Decimal(cell.replace(",", ".")))


def scan_numbers(text: pa.Array, typed: Mask | None = None) -> ParsedNumbers:
    """Read every cell of a normalized string array that is a number."""
    filled = texts.present(text)
    plain, values = _plain_numbers(text, filled)
    numbers = ParsedNumbers(text, values, plain, typed=typed)
    rest = filled & ~plain
    if not rest.any():
        return numbers
    for shape, rows in texts.group_by_shape(text, rest):
        if form := format_of(shape):
            matrix = texts.bytes_at(text, rows, len(shape))[:, form.keep]
            matrix[matrix == ord(",")] = ord(".")
            digits = texts.from_matrix(matrix)
            read = digits.cast(pa.float64()).to_numpy()
            values[rows] = -read if form.negative else read
            numbers.formats.append((form, rows, digits))
        elif shape.decode().lower() in INFINITIES:
            values[rows] = np.inf
    return numbers


def _plain_numbers(text: pa.Array, filled: Mask) -> tuple[Mask, NDArray[np.float64]]:
    data, offsets = texts.buffers(text)
    if data.size and not (data == ord(",")).any():
        # A cast that fails is twenty times slower than one that works, so words are
        # kept out of it, and it is tried on a few cells first.
        likely = filled & texts.is_digit(data.take(offsets[1:] - 1, mode="clip"))
        candidates = texts.null_unless(text, likely)
        try:
            candidates[:16].cast(pa.float64())
            values = candidates.cast(pa.float64())
            return likely, values.to_numpy(zero_copy_only=False, writable=True)
        except pa.ArrowInvalid:
            pass
    return np.zeros(len(text), np.bool_), np.full(len(text), np.nan)
