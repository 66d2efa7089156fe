"""The bytes of files, as the libraries that people use write them."""

import io
import tempfile
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt
from odf import number, style, table, text
from odf.opendocument import OpenDocumentSpreadsheet
from openpyxl.utils.datetime import CALENDAR_MAC_1904

SHEET_XML = "xl/worksheets/sheet1.xml"


def written(write, *arguments, **options):
    """What `write(file, ...)` puts in its file."""
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def parquet(columns, **options):
    return written(lambda file: pq.write_table(pa.table(columns), file, **options))


def arrow(columns, new=pa.ipc.new_file, **options):
    rows, file = pa.table(columns), io.BytesIO()
    with new(file, rows.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(rows)
    return file.getvalue()


def by_fastparquet(frame, **options):
    import fastparquet

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fastparquet.write(str(path := Path(folder, "table")), frame, **options)
        return path.read_bytes()


def by_duckdb(query, options="format parquet", **tables):
    settings = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=settings) as db:
        for name, rows in tables.items():
            db.register(name, rows)
        db.execute(f"copy ({query}) to '{folder}/table' ({options})")
        return Path(folder, "table").read_bytes()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(content, part, old, new):
    """A zip file with some bytes of one part replaced."""
    parts = unzipped(content)
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new)})


# In each workbook a text that starts with = is a formula, and a merge is given by its
# first row, last row, first column and last column, from 0.


def xlsx(rows, merges=(), *, from_1904=False):
    book = openpyxl.Workbook()
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    for row in rows:
        book.active.append(list(row))
    for top, bottom, left, right in merges:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return written(book.save)


def xls(rows, merges=(), *, from_1904=False):
    book = xlwt.Workbook()
    book.dates_1904 = from_1904
    sheet = book.add_sheet("Sheet")
    formats = {
        datetime: "yyyy-mm-dd hh:mm:ss",
        date: "yyyy-mm-dd",
        time: "hh:mm",
        timedelta: "[h]:mm",
    }
    styles = {kind: xlwt.easyxf(num_format_str=f) for kind, f in formats.items()}
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            look = styles.get(type(cell), xlwt.Style.default_style)
            if isinstance(cell, timedelta):
                cell = cell / timedelta(1)
            elif isinstance(cell, str) and cell.startswith("="):
                cell = xlwt.Formula(cell[1:])
            if cell is not None:
                sheet.write(row, column, cell, look)
    sheet.merged_ranges.extend(merges)
    return written(book.save)


def ods(rows, merges=(), *, from_1904=False):
    book, sheet = OpenDocumentSpreadsheet(), table.Table(name="Sheet")
    book.styles.addElement(number.TimeStyle(name="N1", truncateonoverflow="false"))
    book.automaticstyles.addElement(
        style.Style(name="duration", family="table-cell", datastylename="N1")
    )
    if from_1904:
        book.spreadsheet.addElement(settings := table.CalculationSettings())
        settings.addElement(table.NullDate(attributes={}, check_grammar=False))
        settings.firstChild.setAttrNS(table.TABLENS, "date-value", "1904-01-01")
    spans = {
        (top, left): {
            "numberrowsspanned": bottom - top + 1,
            "numbercolumnsspanned": right - left + 1,
        }
        for top, bottom, left, right in merges
    }
    for row, cells in enumerate(rows):
        sheet.addElement(line := table.TableRow())
        for column, cell in enumerate(cells):
            attributes = _ods_attributes(cell) | spans.get((row, column), {})
            line.addElement(element := table.TableCell(**attributes))
            if attributes.get("valuetype") == "string":
                element.addElement(text.P(text=cell))
    book.spreadsheet.addElement(sheet)
    return written(book.write)


def _ods_attributes(cell):
    match cell:
        case None:
            return {}
        case bool():
            return {"valuetype": "boolean", "booleanvalue": str(cell).lower()}
        case int() | float():
            return {"valuetype": "float", "value": cell}
        case date():
            return {"valuetype": "date", "datevalue": cell.isoformat()}
        case time():
            return {"valuetype": "time", "timevalue": f"{cell:PT%HH%MM%SS}"}
        case timedelta():
            hours, seconds = divmod(int(abs(cell).total_seconds()), 3600)
            span = f"PT{hours:02}H{seconds // 60:02}M{seconds % 60:02}S"
            sign = "-" * (cell.days < 0)
            return {
                "valuetype": "time",
                "timevalue": sign + span,
                "stylename": "duration",
            }
        case _ if cell.startswith("="):
            return {"formula": f"of:{cell}"}
        case _:
            return {"valuetype": "string"}


WORKBOOKS = {"xlsx": xlsx, "xls": xls, "ods": ods}
