"""Containers are unpacked, encodings are told apart, and other formats are named."""

import bz2
import gzip
import lzma
import pickle
import tarfile
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import orc

from app.tabular.earlier import EarlierFile
from app.tabular.options import ReadOptions
from app.tabular.readers.content import FileContent
from app.tabular.readers.encoding import HEAD_BYTES
from app.tabular.readers.formats import is_plain_text, open_table
from tests.support.ingesting import columns, read
from tests.support.refusals import refused
from tests.support.writers import arrow, parquet, written, xlsx, zipped

TABLE = {"city": ["Köln", "Oslo"], "n": [1, 2]}
FRAME = pd.DataFrame(TABLE)
CSV = FRAME.to_csv(index=False).encode()
FILES = {
    "t.csv": CSV,
    "t.parquet": parquet(TABLE),
    "t.arrow": arrow(TABLE),
    "t.json": FRAME.to_json(orient="records").encode(),
    "t.xlsx": xlsx([TABLE, *zip(*TABLE.values(), strict=True)]),
}
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


@pytest.mark.parametrize("name", FILES)
def test_any_format_may_be_compressed_or_zipped(name):
    content = FILES[name]
    packed = [compress(content) for compress in COMPRESSORS]
    for file in (*packed, zipped({name: content}), zipped({f"{name}.gz": packed[0]})):
        assert columns(file, "upload") == TABLE


@pytest.mark.parametrize("compress", [*COMPRESSORS, lambda data: zipped({"t": data})])
def test_packed_files_are_refused_if_too_large_or_cut_short(compress):
    large = compress(FILES["t.parquet"] + bytes(2 * HEAD_BYTES))
    with refused("too_large"):
        open_table(large, "", ReadOptions(), HEAD_BYTES + 1)
    with refused("unreadable_file"):
        read(compress(CSV * 50)[:-9])


def test_clutter_and_notes_in_an_archive_are_passed_over():
    clutter = ["__MACOSX/d/._t.csv", ".DS_Store", "d/_SUCCESS", "d/.t.csv.crc"]
    files = dict.fromkeys([*clutter, "README.txt", "LICENSE", "d/t.names"], "words")
    profile, found = read(zipped(files | {"d/": "", "d/t.txt": CSV}))
    assert (found, profile.warnings) == (TABLE, [])
    profile, found = read(zipped({"codes.txt": "words", "t.csv": CSV}))
    assert (found, profile.warnings[0].code) == (TABLE, "sheet_chosen")


def test_the_sheet_option_chooses_among_an_archive_s_tables():
    content = zipped({"a.csv": "x\n1\n", "b.xlsx": FILES["t.xlsx"]})
    with refused("several_tables", "'a.csv', 'b.xlsx'.*`sheet`"):
        read(content)
    with refused("unknown_sheet"):
        read(content, sheet="c.csv")
    profile, found = read(content, sheet=1)
    assert (found, profile.options.sheet) == (TABLE, "b.xlsx")
    earlier = EarlierFile(options=profile.options)
    assert open_table(content, "", ReadOptions(), 10**6, earlier).header == [*TABLE]


def test_an_archive_with_a_password_or_nothing_in_it_is_refused():
    content = bytearray(zipped({"t.csv": CSV}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    with refused("password_protected"):
        read(content)
    with refused("empty_file"):
        read(zipped({}))


def tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


OTHERS = {
    "ARFF": b"% Iris\n%\n\n@RELATION iris\n@attribute a numeric\n@data\n1\n",
    "SPSS": b"$FL2@(#) IBM SPSS STATISTICS",
    "Stata": written(FRAME.to_stata, version=118),
    "a Stata": written(FRAME.to_stata, version=114),
    "SAS": bytes(12) + b"\xc2\xea\x81\x60",
    "RDS": gzip.compress(b"X\n\0\0\0\x03\0\x04"),
    "RData": lzma.compress(b"RDX3\nX\n\0\0\0\x03"),
    "pickle": pickle.dumps(TABLE),
    "NumPy": written(np.savez, np.ones(3)),
    "Avro": b"Obj\x01\x04\x14avro.codec",
    "ORC": written(lambda file: orc.write_table(pa.table(TABLE), file)),
    "tar": written(tar),
    "Word": zipped({"word/document.xml": "<a/>"}),
    "inside another": zipped({"t.zip": zipped({"t.csv": CSV})}),
    "twice": gzip.compress(gzip.compress(CSV)),
    "Deflate": zipped({"t.csv": CSV}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("name", OTHERS)
def test_another_format_is_refused_by_its_name(name):
    with refused("unsupported_format", name):
        read(OTHERS[name])


@pytest.mark.parametrize("name", ["ORCID", "BZh9", "X", "% share", "PARENT", "FEA1"])
def test_a_header_that_starts_as_a_format_does_is_still_text(name):
    assert columns(f"{name}\n1\n2\n") == {name: [1, 2]}


WESTERN = "city\nKöln\nSão Paulo\nZürich\n€5\n"
JAPANESE, POLISH = "都市\n東京\n大阪\n", "miasto\nPÓŁNOC\nŁeba\n"


@pytest.mark.parametrize(
    ("content", "earlier", "expected"),
    [
        (WESTERN.encode().replace(b"\xc3\xb6", b"\xf6"), None, "utf-8"),
        (WESTERN.encode().replace(b"\xc3\xb6", b"\x81"), None, "utf-8"),
        (JAPANESE.encode()[:-2], None, "utf-8"),
        (WESTERN.encode("cp1252"), None, "cp1252"),
        ("„Fuß“ café crème".encode("cp1252"), None, "cp1252"),
        (WESTERN.encode("cp1252"), "utf-8", "cp1252"),
        (JAPANESE.encode("shift_jis"), "shift_jis", "shift_jis"),
        (b"a\n" * HEAD_BYTES + JAPANESE.encode("shift_jis"), "shift_jis", "shift_jis"),
        (JAPANESE.encode(), "shift_jis", "utf-8"),
        (JAPANESE.encode("utf-16"), "shift_jis", "utf-16"),
        (JAPANESE.encode() * 9 + b"\xff", "shift_jis", "utf-8"),
        (POLISH.encode("cp1250"), "cp1250", "cp1250"),
        ("a,b\n".encode("utf-16-le"), "utf-16-le", "utf-16-le"),
    ],
    ids=lambda value: None if isinstance(value, str) else "",
)
def test_the_encoding_follows_the_bytes_and_then_an_earlier_file(
    content, earlier, expected
):
    assert FileContent(content, 10**7, None, earlier).encoding == expected


@pytest.mark.parametrize("encoding", ["idna", "punycode"])
def test_codecs_for_host_names_are_no_encodings_of_files(encoding):
    with refused("bad_encoding", encoding):
        read(b"a,b\n1,2\n-", encoding=encoding)


def test_only_a_file_that_cannot_unpack_to_more_is_plain_text():
    text, table = b"a,b\n1,2\n", pa.table({"a": [1]})
    assert all(
        map(is_plain_text, [text, b'{"rows": []}', text.decode().encode("utf-16")])
    )
    packed = [
        pack(text)
        for pack in (gzip.compress, bz2.compress, lzma.compress, zstd.compress)
    ]
    packed += [parquet(table), arrow(table), xlsx([["a"], [1]]), b"\xd0\xcf\x11\xe0"]
    assert not any(map(is_plain_text, packed))
