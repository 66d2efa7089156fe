"""A text's lines, and the blocks of whole lines in which it is read."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np

from app.errors import InvalidInputError
from app.tabular.faults import Faults
from app.tabular.readers.content import FileContent
from app.tabular.readers.layout.rows import HEAD_ROWS
from app.tabular.readers.source import MAX_ROW_BYTES

CACHED_BYTES = 1 << 18  # Masks of this size stay in the processor's cache.

_LINE_END = re.compile(rb"\r\n?|\n")
_COMMENT = re.compile(rb"#[#\s]")
_HEAD_BYTES = 1 << 18
_FEWEST_HEAD_LINES = 8
_READ_BYTES = 2 << 20
_TAIL_BYTES = 1 << 14
_FEWEST_TAIL_LINES = 5
_MOST_COMMENTS = 10_000


def first_lines(content: FileContent, skipped: int) -> tuple[list[bytes], bool]:
    """The lines to skip, any comments, and enough more. Also whether that is all."""
    data = b""
    for block in content.utf8(_HEAD_BYTES):
        data += block
        if len(data) < _HEAD_BYTES // 2:
            continue
        found = max(data.count(b"\n"), data.count(b"\r"))
        if found > skipped + _FEWEST_HEAD_LINES or len(data) > MAX_ROW_BYTES:
            data, is_all = data[: last_line_end(data, len(data))], False
            if not data:
                raise too_long_error(1)
            break
    else:
        is_all = True
    lines = data.splitlines(True)
    count = skipped + leading_comments(lines[skipped:]) + HEAD_ROWS
    return lines[:count], is_all and len(lines) <= count


def leading_comments(lines: list[bytes]) -> int:
    return len(list(islice(takewhile(_COMMENT.match, lines), _MOST_COMMENTS)))


def decode_lines(lines: list[bytes], first_line: int, faults: Faults) -> list[str]:
    try:
        return [line.decode() for line in lines]
    except UnicodeDecodeError:
        texts = [line.decode(errors="replace") for line in lines]
    for number, (line, text) in enumerate(zip(lines, texts, strict=True), first_line):
        if text.encode() != line:
            place = text.index("\N{REPLACEMENT CHARACTER}")
            faults.add(
                "bad_encoding",
                f"Line {number} is not valid UTF-8 text, in "
                f"{text[max(0, place - 20) : place + 20].strip()!r}.",
                "Mend the damaged character, or name the file's encoding in the "
                "`encoding` option, such as cp1252, utf-16-le or shift_jis.",
            )
    return texts


def blocks_of_lines(
    content: FileContent, first_line: int, size: int, footer: int
) -> Iterator[tuple[bytes, bool]]:
    """Blocks of about `size` bytes, each with whether it is the tail.

    The tail comes last, and has the lines that may be notes, totals or the `footer`.
    """
    parts: list[bytes] = []
    recent, to_skip = b"", first_line - 1
    # Small reads reuse their memory, where large ones spend their time in page faults.
    for read in content.utf8(min(size, _READ_BYTES)):
        recent += read
        if to_skip:
            recent, skipped = _without_lines(recent, to_skip)
            to_skip -= skipped
        if end := _start_of_tail(recent, footer):
            parts.append(recent[:end])
            recent = recent[end:]
        if parts and sum(map(len, parts)) >= size - _READ_BYTES // 2:
            block, parts = b"".join(parts), []
            yield block, False
    if parts:
        yield b"".join(parts), False
    yield b"" if to_skip else recent, True


def _start_of_tail(data: bytes, footer: int) -> int:
    if len(data) > 3 * MAX_ROW_BYTES:  # Some line is too long, and will be refused.
        return last_line_end(data, len(data)) or len(data)
    end = len(data) - _TAIL_BYTES
    for count in range(_FEWEST_TAIL_LINES + footer):
        if end <= 1 or (count > footer + 1 and len(data) - end > MAX_ROW_BYTES):
            break
        end = last_line_end(data, end - 1)
    return end if end > 1 else 0


def _without_lines(data: bytes, count: int) -> tuple[bytes, int]:
    """What follows so many lines, and how many of them there were."""
    ends = list(islice(_LINE_END.finditer(data), count))
    return data[ends[-1].end() if ends else 0 :], len(ends)


def count_lines(data: bytes) -> int:
    """Of data that ends with a line end."""
    characters = np.frombuffer(data, np.uint8)
    starts = range(0, len(data), CACHED_BYTES)
    parts = (characters[start : start + CACHED_BYTES] for start in starts)
    breaks = sum(np.count_nonzero(part == ord("\n")) for part in parts)
    return int(breaks) or data.count(b"\r")


def last_line_end(data: bytes, before: int) -> int:
    # A carriage return at the very end may be half of a line end.
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, before - 1) + 1


def check_line_lengths(data: bytes, first_line: int) -> None:
    start = 0
    while len(data) - start > MAX_ROW_BYTES:
        end = last_line_end(data, start + MAX_ROW_BYTES + 1)
        if end <= start:
            raise too_long_error(first_line + count_lines(data[:start]))
        start = end


def too_long_error(line: int) -> InvalidInputError:
    return InvalidInputError(
        "row_too_long",
        f"The row at line {line} is longer than {MAX_ROW_BYTES >> 20} MB. "
        "Check it for a quote that is never closed.",
    )
