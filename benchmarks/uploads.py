"""Uploads and batch predictions through a real server: speed, scaling and memory."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.data import heading, row
from benchmarks.harness import Client, Json, Server
from benchmarks.watching import MEGABYTE, largest_megabytes, sampling

PARTS = ("speed", "scaling", "memory", "batch")
_BLOCK_CELLS = 500_000
_CITIES = ["Oslo", "Lima", "Cairo", "New York", "Hanoi", "Accra", "Perth", "Quito"]


def mixed(rng: np.random.Generator, rows: int) -> pa.Table:
    """A table as a business keeps it: ids, money, dates, labels and gaps."""
    seconds = rng.integers(1_500_000_000, 1_700_000_000, rows)
    income = rng.lognormal(10, 1, rows).round(2)
    return pa.table(
        {
            "id": rng.integers(0, 10**9, rows),
            "age": pa.array(rng.integers(18, 90, rows), mask=rng.random(rows) < 0.05),
            "income": income,
            "score": rng.normal(size=rows).round(6),
            "share": rng.random(rows).round(4),
            "visits": rng.poisson(3, rows),
            "city": rng.choice(_CITIES, rows),
            "product": np.char.add("sku-", rng.integers(0, 5000, rows).astype(str)),
            "seen": seconds.astype("datetime64[s]"),
            "member": rng.random(rows) < 0.3,
            "label": np.where(income * rng.random(rows) > 12_000, "yes", "no"),
        }
    )


def numeric(rng: np.random.Generator, rows: int, columns: int = 30) -> pa.Table:
    values = rng.normal(size=(columns, rows)).round(6)
    return pa.table({f"x{place}": column for place, column in enumerate(values)})


def wide(rng: np.random.Generator, rows: int) -> pa.Table:
    return numeric(rng, rows, 1000)


def wide_integers(rng: np.random.Generator, rows: int) -> pa.Table:
    return pa.table({f"x{n}": rng.integers(0, 100_000, rows) for n in range(1000)})


def wide_flags(rng: np.random.Generator, rows: int) -> pa.Table:
    return pa.table({f"x{n}": rng.integers(0, 2, rows) for n in range(1000)})


def wide_with_labels(rng: np.random.Generator, rows: int) -> pa.Table:
    counts = {f"n{n}": rng.integers(0, 1000, rows) for n in range(250)}
    cities = {f"c{n}": rng.choice(_CITIES, rows) for n in range(250)}
    return pa.table(numeric(rng, rows, 500).to_pydict() | counts | cities)


def as_csv(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(quoting_style="none"))
    return bytes(sink.getvalue())


def repeat(text: bytes, megabytes: float, path: Path) -> Path:
    """Write a CSV's header, then its rows over and over, up to about this size."""
    header, _, rows = text.partition(b"\n")
    times, rest = divmod(int(megabytes * MEGABYTE), len(rows))
    with path.open("wb") as file:
        file.write(header + b"\n")
        file.writelines([rows] * times)
        file.write(rows[: rows.rfind(b"\n", 0, rest) + 1])
    return path


def generate(make: Callable[..., pa.Table], megabytes: float, path: Path) -> Path:
    rng = np.random.default_rng(0)
    rows = _BLOCK_CELLS // make(rng, 1).num_columns
    return repeat(as_csv(make(rng, rows * 4)), megabytes, path)


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def upload_seconds(covey: Client, path: Path) -> float:
    start = time.perf_counter()
    dataset = covey.upload(path)
    taken = time.perf_counter() - start
    covey.call("DELETE", f"/v1/datasets/{dataset['id']}")
    return taken


def by_pandas(path: Path) -> None:
    pd.read_csv(path, low_memory=False).to_parquet(path.with_suffix(".parquet"))


def speed(covey: Client, folder: Path, options: argparse.Namespace) -> None:
    """The whole HTTP upload, against pandas reading the same file from disk."""
    size, path = 100 * options.scale, folder / "speed.csv"
    heading(f"{size:g} MB of CSV", "Covey, s", "pandas, s", "Covey / pandas")

    def files() -> Iterator[str]:
        for make in (mixed, numeric, wide, wide_integers, wide_flags, wide_with_labels):
            generate(make, size, path)
            yield f"generated, {make.__name__.replace('_', ' ')}"
        if options.data:
            for entry in json.loads((options.data / "manifest.json").read_text()):
                if entry["name"] in options.sets:
                    table = pd.read_csv(options.data / entry["file"])
                    repeat(table.to_csv(index=False).encode(), size, path)
                    yield f"{entry['name']}, repeated"

    for name in files():
        pairs = [
            (upload_seconds(covey, path), seconds(by_pandas, path))
            for _ in range(options.repeats)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")


def scaling(covey: Client, folder: Path, options: argparse.Namespace) -> None:
    heading("Rows", "Columns", "MB", "Seconds", "Against the first")
    rng, path = np.random.default_rng(0), folder / "scaling.csv"
    base, first = int(10_000 * options.scale), None
    for rows, columns in ((base, 100), (base * 10, 100), (base, 1000)):
        size = path.write_bytes(as_csv(numeric(rng, rows, columns))) / MEGABYTE
        times = [upload_seconds(covey, path) for _ in range(options.repeats)]
        taken = statistics.median(times)
        first = first or taken
        cells = f"{size:.0f}", f"{taken:.2f}", f"{taken / first:.1f}"
        row(f"{rows:,}", columns, *cells)


def small_model(covey: Client) -> tuple[Json, list[Json]]:
    """A model of the mixed table, and one row to send it."""
    dataset = covey.upload(as_csv(mixed(np.random.default_rng(1), 5000)))
    spec = {"type": "random_forest", "n_estimators": 20, "max_depth": 8}
    return covey.train(dataset, "label", spec), covey.rows(dataset, 1)


def memory(server: Server, folder: Path, options: argparse.Namespace) -> None:
    """One client predicts a row every 10 ms, while another uploads."""
    size, path = 1000 * options.scale, folder / "large.csv"
    heading(
        *("Meanwhile", "Seconds", "Largest process at its peak, MB", "Predictions"),
        *("Median, ms", "99th percentile, ms", "Slowest, ms"),
    )
    with server.client() as covey, server.client() as other:
        model, rows = small_model(covey)
        other.predict(model, rows)
        for make in (None, mixed, numeric, wide):
            name = f"{size:g} MB upload, {make.__name__}" if make else "nothing"
            if make:
                generate(make, size, path)
            with (
                sampling(lambda: largest_megabytes(server.processes()), 0.1) as sizes,
                sampling(lambda: seconds(other.predict, model, rows), 0.01) as waits,
            ):
                taken = upload_seconds(covey, path) if make else seconds(time.sleep, 2)
            tail = (f"{1000 * t:.1f}" for t in np.percentile(waits, [50, 99, 100]))
            row(name, f"{taken:.1f}", f"{max(sizes):.0f}", len(waits), *tail)


def batch(server: Server, folder: Path, options: argparse.Namespace) -> None:
    heading("Batch prediction, rows", "Seconds", "Rows/s", "Worker at its peak, MB")
    with server.client() as covey:
        model, _ = small_model(covey)
        route = f"/v1/models/{model['id']}/batch-predictions"
        for size in (50 * options.scale, 500 * options.scale):
            dataset = covey.upload(generate(mixed, size, folder / "batch.csv"))
            with sampling(lambda: largest_megabytes(server.workers()), 0.05) as sizes:
                start = time.perf_counter()
                covey.finish(covey.call("POST", route, {"dataset_id": dataset["id"]}))
                taken = time.perf_counter() - start
            rows, peak = dataset["rows"], max(sizes, default=0)
            row(f"{rows:,}", f"{taken:.1f}", f"{rows / taken:,.0f}", f"{peak:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with a manifest")
    parser.add_argument("--sets", nargs="+", default=["adult", "flights"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies all sizes")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(workers=1) as server,
        server.client() as covey,
    ):
        for name, through_client in (("speed", speed), ("scaling", scaling)):
            if name in options.parts:
                through_client(covey, Path(folder), options)
        for name, watching in (("memory", memory), ("batch", batch)):
            if name in options.parts:
                with Server(workers=1) as fresh:
                    watching(fresh, Path(folder), options)


if __name__ == "__main__":
    main()
