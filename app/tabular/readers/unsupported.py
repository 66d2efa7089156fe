"""Formats that are refused by name, so that none is taken for text."""

import re

from app.errors import InvalidInputError

_SIGNATURES = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a web page": rb"(\xef\xbb\xbf)?\s*+<(?i:!doctype|html|table[ >])",
    "XML": rb"(\xef\xbb\xbf)?\s*+<\?xml",
    "a SQLite database": rb"SQLite format",
    "a DuckDB database": rb".{8}DUCK.\0\0",
    "in Weka's ARFF format": rb"(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+@(?i:relation)\s",
    "an SPSS file": rb"\$FL[23]@|.{40,220}SPSS PORT FILE",
    "a Stata file": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0",
    "a SAS file": rb"\0{12}\xc2\xea\x81|HEADER RECORD\*{7}LIB",
    "an RDS file of R's": rb"X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n(131840|197888)\n",
    "an RData file of R's": rb"RD[ABX][23]\n[ABX]\n",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC.{0,32}[\0-\x08]",
    "a tar archive": rb".{257}ustar(\0|  \0)",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "compressed with LZ4": rb'\x04"M\x18',
    "encrypted Parquet": rb"PARE[\0-\x08\x0e-\x1f]",
}
_ANY_SIGNATURE = re.compile(
    b"|".join(b"(?P<_%d>%b)" % pair for pair in enumerate(_SIGNATURES.values())),
    re.DOTALL,
)


def reject_unsupported(head: bytes) -> None:
    """Raise if a file starts as one of these formats does."""
    if (found := _ANY_SIGNATURE.match(head)) and found.lastgroup:
        raise unsupported_error(list(_SIGNATURES)[int(found.lastgroup[1:])])


def unsupported_error(what: str) -> InvalidInputError:
    return InvalidInputError(
        "unsupported_format",
        f"The file is {what}. Save the table as CSV, xlsx, Parquet or JSON.",
    )


def password_error(what: str) -> InvalidInputError:
    return InvalidInputError(
        "password_protected",
        f"The {what} is protected by a password. Save it without one.",
    )
