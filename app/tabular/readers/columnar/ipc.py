"""Arrow's streams and files. The files are also known as Feather."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from pyarrow import feather

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.columnar.table import ColumnarFile, open_columnar, reading
from app.tabular.readers.content import FileContent
from app.tabular.readers.source import RawTable, too_large_error

_FRAME_MAGICS = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard.


def open_arrow(
    content: FileContent, options: ReadOptions, earlier: EarlierFile
) -> RawTable:
    def read(columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        with _open(content) as (_, batches):
            for batch in batches:
                yield batch.select(columns)

    _check_compressed_size(content)
    with reading("Arrow"), _open(content) as (schema, _):
        file = ColumnarFile("Arrow", schema, read, content)
    return open_columnar(file, options, earlier)


@contextmanager
def _open(content: FileContent) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    with content.open() as file:
        if content.head.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(file)
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        elif content.head.startswith(b"FEA1"):  # Version 1, which is never compressed.
            table = feather.read_table(file)
            yield table.schema, iter(table.to_batches())
        else:
            reader = pa.ipc.open_stream(file)
            yield reader.schema, iter(reader)


def _check_compressed_size(content: FileContent) -> None:
    """Add up what an Arrow file's compressed buffers claim, before any is unpacked.

    Each starts on a multiple of 8 bytes with its full size, then its codec's magic.
    """
    total, last = 0, b""
    for block in content.blocks(1 << 22):
        words = np.frombuffer(last + block[: len(block) & ~7], "<u8")
        magic = words[1:] & 0xFFFFFFFF
        # A plain integer that happens to equal a magic has nothing in its upper half.
        framed = np.isin(magic, _FRAME_MAGICS) & (words[1:] != magic)
        sizes = words[:-1][framed]
        total += int(sizes[sizes < 1 << 40].sum())
        last = block[-8:]
    if total > content.max_bytes:
        raise too_large_error(content.max_bytes)
