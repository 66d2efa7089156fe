"""Random files of every format that Covey reads, and options to read them with."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Callable
from compression import zstd
from functools import partial
from random import Random
from typing import Any

import pyarrow as pa

from benchmarks.fuzz.mutations import ODD_TEXTS, mutated_bytes, mutated_json
from benchmarks.fuzz.tables import (
    COLUMNS,
    Table,
    jsonable,
    laid_out,
    random_table,
    rows_of,
)
from tests.support import writers

# fmt: off
_ENCODINGS = [
    "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "shift_jis",
]
_ODD_CODECS = ["utf-7", "idna", "punycode", "unicode_escape", "undefined", "iso2022_jp"]
_TYPES = ["integer", "number", "boolean", "category", "text", "datetime"]
_ARROW_TYPES = [
    pa.int8(), pa.uint64(), pa.float16(), pa.float32(), pa.decimal128(38, 10),
    pa.bool_(), pa.date32(), pa.date64(), pa.timestamp("s"),
    pa.timestamp("ns", "Asia/Tokyo"), pa.time64("us"), pa.duration("s"), pa.binary(),
    pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string()),
]
# fmt: on
_OPTIONS: dict[str, list[Any]] = {
    "delimiter": [*",;\t| :\\'a0\x01"],
    "quote": ['"', "'", "none"],
    "escape": ["double", "backslash"],
    "unquoted_missing": [True, False],
    "decimal": [".", ","],
    "thousands": [*",. '"],
    "encoding": _ENCODINGS + _ODD_CODECS,
    "header": [True, False],
    "header_rows": [1, 2, 3, 10],
    "skip_rows": [0, 1, 2, 9, 2**31, 2**63],
    "skip_footer": [0, 1, 2, 100],
    "sheet": [0, 1, -1, 2**63, "Sheet", "table"],
    "day_first": [True, False],
    "latest_year": [100, 2030, 9999],
    "missing": [["basic"], ["-999", "0", "true"], ODD_TEXTS],
    "not_missing": [["NA", "NULL"], ODD_TEXTS],
    "case_sensitive": [["plan"], COLUMNS],
    "types": [{name: kind} for name in COLUMNS for kind in _TYPES],
}
# A case must give the same bytes whenever it is replayed.
_TIME_OF_WRITING = re.compile(rb'(?<=W3CDTF">)[^<]+')


def _zipped(parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            content = _TIME_OF_WRITING.sub(b"2020-01-01T00:00:00Z", content)
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _delimited(rng: Random, table: Table) -> bytes:
    escape = rng.choice([None, None, "\\"])
    csv.writer(
        text := io.StringIO(),
        delimiter=rng.choice(",,,;;\t| "),
        quotechar=rng.choice('"""\''),
        doublequote=not escape,
        escapechar=escape,
        lineterminator=rng.choice(["\n", "\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).writerows(laid_out(rng, table))
    # Long files are read in other ways than short ones.
    lines = text.getvalue().splitlines(keepends=True)
    if rng.random() < 0.05 and len(text.getvalue()) < 5000:
        lines[1:1] = lines[1:] * 400
    encoding = rng.choice(_ENCODINGS) if rng.random() < 0.3 else "utf-8"
    return "".join(lines).encode(encoding, "replace")


def _json(rng: Random, table: Table) -> bytes:
    table = jsonable(table)
    rows = rows_of(table)
    records = [dict(zip(table, row, strict=True)) for row in rows]
    orients = [
        table,
        {"columns": list(table), "index": list(range(len(rows))), "data": rows},
        {"schema": {"fields": [], "primaryKey": ["index"]}, "data": records},
        {name: dict(enumerate(cells)) for name, cells in table.items()},
        dict(enumerate(records)),
    ]
    document = rng.choice([records, rng.choice(orients)])
    if rng.random() < 0.5:
        document = mutated_json(rng, document)
    if isinstance(document, list) and rng.random() < 0.5:
        return "\n".join(map(json.dumps, document)).encode()
    return json.dumps(document, indent=rng.choice([None, 1])).encode()


def _arrow_column(rng: Random, cells: list[Any]) -> pa.Array:
    try:
        column = pa.array(cells)
    except pa.ArrowException, TypeError, OverflowError:
        column = pa.array([(cell and str(cell)) or None for cell in cells])
    if rng.random() < 0.85:
        return column
    if rng.random() < 0.3:
        ends = [-(2**63), 2**63 - 1, 2**53 + 1, 0, -1]
        column = pa.array(rng.choices(ends, k=len(cells)), pa.int64())
    try:
        return column.cast(rng.choice(_ARROW_TYPES), safe=False)
    except pa.ArrowException:
        return column


def _parquet(rng: Random, table: Table) -> bytes:
    columns = {name: _arrow_column(rng, cells) for name, cells in table.items()}
    options = {
        "compression": rng.choice(["none", "none", "snappy", "zstd"]),
        "use_dictionary": rng.random() < 0.5,
        "row_group_size": rng.choice([7, 1000]),
    }
    try:
        return writers.parquet(columns, **options)
    except pa.ArrowException:  # Parquet cannot hold every value that Arrow can.
        return writers.arrow(columns)


def _arrow(rng: Random, table: Table) -> bytes:
    columns = {name: _arrow_column(rng, cells) for name, cells in table.items()}
    new = rng.choice([pa.ipc.new_file, pa.ipc.new_stream])
    return writers.arrow(columns, new, compression=rng.choice([None, None, "lz4"]))


def _workbook(kind: str, rng: Random, table: Table) -> bytes:
    rows = [
        [re.sub("[\0-\x08\x0b-\x1f=]", "", c) if isinstance(c, str) else c for c in row]
        for row in laid_out(rng, table)[:40]
    ]
    merges = [(0, rng.randint(0, 1), 0, rng.randint(1, 3))] * (rng.random() < 0.2)
    content = writers.WORKBOOKS[kind](rows, merges, from_1904=rng.random() < 0.1)
    if kind == "xls":
        return content
    parts = writers.unzipped(content)
    if rng.random() < 0.5:  # Damage to the zip file itself seldom gets past its checks.
        cells = writers.SHEET_XML if kind == "xlsx" else "content.xml"
        name = rng.choice([cells, cells, rng.choice(sorted(parts))])
        parts[name] = mutated_bytes(rng, parts[name])
    return _zipped(parts)


FORMATS: dict[str, Callable[[Random, Table], bytes]] = {
    "csv": _delimited,
    "json": _json,
    "parquet": _parquet,
    "arrow": _arrow,
    **{kind: partial(_workbook, kind) for kind in writers.WORKBOOKS},
}
COMPRESSIONS: dict[str, Callable[[bytes], bytes]] = {
    "gz": partial(gzip.compress, mtime=0),
    "bz2": bz2.compress,
    "xz": partial(lzma.compress, preset=0),
    "zst": zstd.compress,
    "zip": lambda content: _zipped({"table": content}),
}


def random_file(rng: Random, form: str) -> tuple[str, bytes]:
    """Its name and its content, which may be damaged, compressed, or both."""
    name, content = f"table.{form}", FORMATS[form](rng, random_table(rng))
    if rng.random() < 0.4:
        content = mutated_bytes(rng, content)
    if rng.random() < 0.15:
        suffix = rng.choice(list(COMPRESSIONS))
        name, content = f"{name}.{suffix}", COMPRESSIONS[suffix](content)
        if rng.random() < 0.4:
            content = mutated_bytes(rng, content)
    return rng.choice([name, name, name, "table"]), content


def random_options(rng: Random, like: str) -> str:
    """As JSON. `like` is the id of a dataset."""
    known = _OPTIONS | {"like": [like]}
    names = rng.sample(list(known), rng.choice([0, 0, 0, 1, 1, 2, 4]))
    options = {name: rng.choice(known[name]) for name in names}
    return json.dumps(mutated_json(rng, options) if rng.random() < 0.05 else options)
