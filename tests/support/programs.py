"""One table, saved by real programs in the ways that they save by default.

Each writer takes an empty folder, and leaves its files there.
"""

import importlib.util
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime, timedelta

import duckdb
import pandas as pd
import polars as pl
import psycopg

from tests.support.machine import lacking, program

_NOTES = ['say "hi", you', "a; b", "it's", "back\\slash", "Köln", '5" nail', "plain"]
_COLUMNS = (
    "note text, sex text, paid double precision, visits integer, member boolean, "
    "day date, seen timestamp, label text"
)


def _rows():
    draw, start = random.Random(0), datetime(2024, 1, 31, 10, 30)
    for n in range(60):
        yield {
            "note": _NOTES[n % len(_NOTES)],
            "sex": None if n % 11 == 3 else draw.choice("FM"),
            "paid": None if n % 13 == 5 else draw.randrange(200_000) / 100 + 0.25,
            "visits": draw.randrange(9),
            "member": draw.random() < 0.5,
            "day": date(2024, 1, 1) + timedelta(draw.randrange(300)),
            "seen": start + timedelta(seconds=draw.randrange(10**7)),
            "label": "yes" if n < 30 else "no",
        }


ROWS = list(_rows())


def _run(folder, *command, **variables):
    environment = os.environ | {"TZ": "UTC", "LC_ALL": "C.UTF-8"} | variables
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    ).stdout


def pandas(folder):
    frame = pd.DataFrame(ROWS)
    frame.to_csv(folder / "index.csv")
    frame.to_csv(folder / "german.csv", sep=";", decimal=",", index=False)
    frame.to_csv(folder / "spaces.txt", sep=" ", index=False)
    frame.to_csv(folder / "all quoted.tsv", sep="\t", quoting=1)
    frame.to_csv(folder / "table.csv.zip")
    frame.to_excel(folder / "index.xlsx")
    frame.to_parquet(folder / "table.parquet")
    frame.to_feather(folder / "table.feather")


def polars(folder):
    frame = pl.DataFrame(ROWS)
    frame.write_csv(folder / "table.csv")
    frame.write_ipc(folder / "table.arrow")
    frame.write_parquet(folder / "table.parquet")
    frame.write_ndjson(folder / "table.jsonl")
    frame.write_excel(folder / "table.xlsx")


def duck(folder):
    with duckdb.connect() as database:
        database.register("t", pl.DataFrame(ROWS).to_arrow())
        for name in ("table.csv", "table.parquet", "table.json"):
            database.execute(f"COPY t TO '{folder / name}'")


def r(folder):
    pd.DataFrame(ROWS).to_csv(folder.parent / "source.csv", index=False)
    script = """
        d <- read.csv("../source.csv", na.strings = "", stringsAsFactors = TRUE)
        d$member <- d$member == "True"
        d$day <- as.Date(d$day)
        d$seen <- as.POSIXct(as.character(d$seen))
        write.csv(d, "write.csv")
        write.csv2(d, "write.csv2")
        write.table(d, "tabs.tsv", sep = "\\t")
        write.table(d, "unquoted.tsv", sep = "\\t", quote = FALSE)
        d$seen <- format(d$seen)  # Else its space is not quoted, and R cannot read it.
        write.table(d, "write.table")
    """
    (folder.parent / "write.R").write_text(script)
    _run(folder, program("Rscript"), "--vanilla", "../write.R")


def spark(folder):
    program("java")
    if not importlib.util.find_spec("pyspark"):
        lacking("pyspark")
    pl.DataFrame(ROWS).with_columns(
        pl.col("seen").dt.replace_time_zone("UTC")
    ).write_parquet(folder.parent / "source.parquet")
    script = """if True:
        from pyspark.sql import SparkSession
        builder = SparkSession.builder.master("local[1]")
        session = builder.config("spark.ui.enabled", "false").getOrCreate()
        writer = session.read.parquet("source.parquet").write
        writer.parquet("out/parquet")
        writer.json("out/json")
        writer.csv("out/csv", header=True)
    """
    _run(folder.parent, sys.executable, "-c", script, SPARK_LOCAL_IP="127.0.0.1")
    for part in folder.parent.glob("out/*/part-*"):
        part.rename(folder / f"table{part.suffix}")


def sqlite(folder):
    with closing(sqlite3.connect(folder.parent / "db")) as database, database:
        database.execute(f"CREATE TABLE t ({_COLUMNS})")
        database.executemany(f"INSERT INTO t VALUES ({'?,' * 7}?)", map(_as_sql, ROWS))
    for mode in ("csv", "list", "column", "markdown"):
        command = [
            program("sqlite3"),
            "-header",
            f"-{mode}",
            "../db",
            "SELECT * FROM t",
        ]
        (folder / f"{mode}.txt").write_bytes(_run(folder, *command))


def _as_sql(row):
    """Booleans as words, since neither SQLite nor MariaDB has a type for them."""
    return [v if v is None or type(v) in (int, float) else str(v) for v in row.values()]


def postgres(folder, url):
    with psycopg.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE t ({_COLUMNS.replace('boolean', 'text')})")
        marks = f"{'%s,' * 7}%s"
        cursor.executemany(f"INSERT INTO t VALUES ({marks})", map(_as_sql, ROWS))
    for name, command in {
        "copy.csv": "COPY t TO STDOUT WITH (FORMAT csv, HEADER)",
        "copy.txt": "COPY t TO STDOUT WITH (HEADER)",
        "aligned.txt": "SELECT * FROM t",
    }.items():
        text = _run(folder, program("psql"), "--no-psqlrc", "--command", command, url)
        (folder / name).write_bytes(text)


def mariadb(folder):
    """With no server: bootstrap mode runs a script, and exits."""

    def literal(value):
        text = str(value).replace("\\", "\\\\").replace("'", "''")
        return "NULL" if value is None else f"'{text}'"

    rows = ", ".join(f"({', '.join(map(literal, _as_sql(row)))})" for row in ROWS)
    named = f"SELECT {', '.join(map(literal, ROWS[0]))} UNION ALL SELECT * FROM t"
    columns = _COLUMNS.replace("boolean", "text").replace("timestamp", "datetime")
    script = f"""
        CREATE DATABASE d;
        USE d;
        CREATE TABLE t ({columns}) ENGINE=MyISAM;
        INSERT INTO t VALUES {rows};
        {named} INTO OUTFILE '{folder}/outfile.txt';
        {named} INTO OUTFILE '{folder}/commas.txt' FIELDS TERMINATED BY ',';
        {named} INTO OUTFILE '{folder}/enclosed.csv'
            FIELDS TERMINATED BY ',' ENCLOSED BY '"';
    """
    (data := folder.parent / "data").mkdir()
    options = ["--no-defaults", "--bootstrap", f"--datadir={data}", "--skip-innodb"]
    options += ["--default-storage-engine=MyISAM", "--character-set-server=utf8mb4"]
    options += ["--user=root"] * (os.geteuid() == 0)
    command = [program("mariadbd", "/usr/sbin"), *options]
    subprocess.run(command, input=script.encode(), check=True, capture_output=True)


def libreoffice(folder):
    source = folder.parent / "source.xlsx"
    pd.DataFrame(ROWS).to_excel(source, index=False)
    office = [program("soffice"), f"-env:UserInstallation={folder.parent.as_uri()}/own"]

    def convert(form, name, locale="C"):
        command = [*office, "--headless", "--convert-to", form, source]
        _run(folder, *command, LC_ALL=f"{locale}.UTF-8")
        next(folder.glob("source.*")).rename(folder / name)

    convert("ods", "table.ods")
    convert("xls", "table.xls")
    # The options are the delimiter, the quote and the encoding, by their numbers.
    convert("csv:Text - txt - csv (StarCalc):44,34,76", "english.csv")
    convert("csv:Text - txt - csv (StarCalc):59,34,1", "german.csv", "de_DE")
    convert("csv:Text - txt - csv (StarCalc):59,34,76", "french.csv", "fr_FR")
