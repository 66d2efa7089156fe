"""Cuts a table into requests that the server's limits allow."""

import io
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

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


def _fewer(rows: int, error: CoveyError, done: int) -> int:
    """How many rows to try after a refusal. Raises unless they were too many."""
    if error.status == 413 and rows > 1:
        return (rows + 1) // 2
    if error.status == 422 and done:
        error.detail += f" (Rows are counted from after the table's first {done:,}.)"
    raise error
