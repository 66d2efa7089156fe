"""Which encoding a text has, where no option names it."""

import codecs
import math
import re
from collections.abc import Iterable

import charset_normalizer

from app.errors import InvalidInputError

HEAD_BYTES = 1 << 20

_NEED_NO_NAME = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_DAMAGE = re.compile("[\udc80-\udcff]{1,3}")  # A character, under `surrogateescape`.


def find_encoding(head: bytes) -> str:
    """From a file's first `HEAD_BYTES`."""
    if len(head) == HEAD_BYTES:  # After two ASCII bytes, no character is cut in half.
        ends = range(len(head), 0, -2)
        head = head[: next((e for e in ends if head[e - 2 : e].isascii()), None)]
    # Only what decodes is asked, not what reads well: by the library's measure of
    # prose, the UTF-8 bytes of `€5` can pass for Windows-1252.
    matches = charset_normalizer.from_bytes(
        head,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
        steps=1,
        chunk_size=16,
    )
    best = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    found = codecs.lookup(best.encoding).name if best is not None else None
    # One damaged character must not garble all the others. The reader names its line.
    if found in ("cp1252", None) and _is_mostly_utf8(head, odds=1):
        return "utf-8"
    if found is None:
        raise bad_encoding_error("UTF-8, UTF-16 or Windows-1252", "The file")
    return found


def is_still_encoding(earlier: str, head: bytes, blocks: Iterable[bytes]) -> bool:
    """Whether a file has the encoding that had to be named for an earlier one."""
    if earlier in _NEED_NO_NAME or head.startswith(_BYTE_ORDER_MARKS):
        return False
    if b"\0" in head[:64] or b"\x1b$" in head:
        return True  # Unmarked UTF-16 and ISO-2022 can be all ASCII.
    telling = (block for block in blocks if not block.isascii())
    return not _is_mostly_utf8(next(telling, b""), odds=10)


def _is_mostly_utf8(sample: bytes, odds: int) -> bool:
    """Whether there are `odds` sound non-ASCII characters for each damaged one.

    Text in another encoding seldom has any that are valid UTF-8 by chance.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    sound, damaged = _DAMAGE.subn("", decoder.decode(sample, len(sample) < HEAD_BYTES))
    return len(sound) - len(sound.encode("ascii", "ignore")) >= odds * damaged


def bad_encoding_error(encoding: str, where: str) -> InvalidInputError:
    return InvalidInputError(
        "bad_encoding",
        f"{where} is not valid {encoding} text. Name the file's encoding in the "
        "`encoding` option, such as cp1252, utf-16-le or shift_jis.",
    )
