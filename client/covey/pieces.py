"""Cuts a table or a text file into requests that the server's limits allow."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING, cast

from covey import schemas
from covey.errors import CoveyError
from covey.files import File

if TYPE_CHECKING:
    import pyarrow as pa

type Body = schemas.PredictRequest | schemas.DatasetUpload

# A quarter of the server's default limits. Where those are lower, pieces are halved.
_PIECE_BYTES, _PIECE_CELLS, _PIECE_ROWS = 16 * 2**20, 5_000_000, 250_000
# The server answers this little JSON at once, and hands any file to another process.
_JSON_CELLS = 2_000


def most_rows(model: schemas.Model) -> int:
    width = max(len(model["features"]), len(model["classes"] or ()), 1)
    return min(_PIECE_ROWS, _PIECE_CELLS // width)


def send_table[Answer](
    table: pa.Table, rows: int, send: Callable[[Body], Answer], first_row: int = 0
) -> Iterator[tuple[Answer, int]]:
    """Each piece's answer, and how many rows are done. None has more than `rows`."""
    from covey import tables

    if 0 < len(table) <= min(rows, _JSON_CELLS // max(table.num_columns, 1)):
        try:
            if body := tables.to_columns(table):
                yield send(cast("schemas.PredictRequest", body)), len(table)
                return
        except CoveyError as error:
            # A file may spell names and values in more ways than JSON may.
            if error.status not in (413, 422):
                raise
    table = tables.sliceable(table)
    rows = min(rows, _PIECE_BYTES * len(table) // max(table.nbytes, 1) or 1)
    done = 0
    while done < len(table):
        piece, content = table.slice(done, rows), io.BytesIO()
        tables.write(piece, content)
        try:
            answer = send({"file": File("table.arrow", content)})
        except CoveyError as error:
            rows = _fewer(len(piece), error, first_row + done)
        else:
            done += len(piece)
            yield answer, done


def send_text[Answer](
    text: Iterable[bytes],
    rows: int,
    send: Callable[[bytes], tuple[Answer, int]],
) -> Iterator[Answer]:
    """Each piece's answer. `send` also gives the number of rows that were scored.

    Only the server can tell where the header ends. So whichever of the first piece's
    records it does not score are taken for the header, and lead every other piece.
    Were that wrong, or a cut in the wrong place, a later count would not add up.
    """
    unread = records(text)
    header: list[bytes] | None = None
    waiting: list[bytes] = []
    done = 0
    while True:
        size = sum(map(len, waiting))
        # Twice a piece is read ahead, so that no footer is left to be a piece alone.
        while size < 2 * _PIECE_BYTES and (more := list(islice(unread, 100))):
            waiting += more
            size += sum(map(len, more))
        if not waiting:
            return
        count = min(rows, _PIECE_BYTES * len(waiting) // size or 1)
        if count < len(waiting) < 2 * count:
            count = len(waiting) // 2
        piece = waiting[:count]
        try:
            answer, scored = send(b"".join([*(header or ()), *piece]))
        except CoveyError as error:
            rows = _fewer(len(piece), error, done)
            continue
        del waiting[: len(piece)]
        if header is None and scored <= len(piece):
            header = piece[: len(piece) - scored]
        elif scored > len(piece) or (scored < len(piece) and waiting):
            raise CoveyError(
                "The file is too large for one request, and its lines cannot be told "
                "apart to send it in pieces. Use a `write` key, or save it as Parquet.",
                "cannot_split",
            )
        done += scored
        yield answer


def head_of(content: IO[bytes]) -> bytes:
    content.seek(0)
    head = content.read(2**16)
    content.seek(0)
    return head


def lines_of(content: IO[bytes]) -> Iterator[bytes] | None:
    """The lines of delimited text, however they end. None for any other file."""
    if head_of(content).startswith(b"\x1f\x8b"):
        content = cast("IO[bytes]", gzip.GzipFile(fileobj=content, mode="rb"))
    head = head_of(content)
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_utf16 and (b"\0" in head or head.startswith((b"[", b"{"))):
        return None
    # Latin-1 gives every byte back, so the server still chooses the encoding.
    read_as, sent_as = ("utf-16", "utf-8") if is_utf16 else ("latin-1", "latin-1")

    def lines() -> Iterator[bytes]:
        text = io.TextIOWrapper(content, read_as, newline="")
        try:
            yield from (line.encode(sent_as) for line in text)
        finally:
            if not content.closed:
                text.detach()  # Or it would close a file that is still in use.

    return lines()


def records(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Lines, joined where a line ends within quotes. Blank ones join the next."""
    parts, quotes = [], 0
    for line in lines:
        parts.append(line)
        quotes += line.count(b'"')
        if not quotes % 2 and line.strip(b" \t\r\n,;|"):
            yield b"".join(parts)
            parts, quotes = [], 0
    if quotes:
        yield b"".join(parts)


def _fewer(rows: int, error: CoveyError, done: int) -> int:
    """How many rows to try after a refusal. Raises unless they were too many."""
    if error.status == 413 and rows > 1:
        return (rows + 1) // 2
    if error.status == 422 and done:
        error.detail += f" (Rows are counted from after the table's first {done:,}.)"
    raise error
