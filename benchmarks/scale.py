"""A table far larger than memory: upload, train, validate and batch-predict."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import heading, row
from benchmarks.harness import Server
from benchmarks.watching import largest_megabytes, sampling

_COLUMNS, _BLOCK = 20, 250_000


def write_table(path: Path, rows: int) -> None:
    """Sorted by its target, so that reading only its start would learn one class."""
    rng, writer = np.random.default_rng(0), None
    for start in range(0, rows, _BLOCK):
        label = int(start >= rows // 2)
        x = rng.normal(size=(_COLUMNS, min(_BLOCK, rows - start))).round(4)
        x[:4] += label
        columns = {f"x{j}": column for j, column in enumerate(x)}
        table = pa.table(columns | {"y": np.full(x.shape[1], label)})
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()


@contextmanager
def step(name: str, server: Server) -> Iterator[None]:
    """Prints the time taken, and the most memory that any one process held."""
    started = time.perf_counter()
    with sampling(lambda: largest_megabytes(server.processes()), 0.05) as sizes:
        yield
    row(name, f"{time.perf_counter() - started:.0f}", f"{max(sizes):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    rows = parser.parse_args().rows
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(job_memory_mb=1024, workers=1) as server,
        server.client() as covey,
    ):
        write_table(path := Path(folder) / "large.parquet", rows)
        heading(f"{rows:,} rows of {_COLUMNS} numbers", "Seconds", "Peak MB")
        with step("Upload", server):
            dataset = covey.upload(path)
        path.unlink()
        spec = {"type": "random_forest", "max_samples": 0.01}
        with step("Train and validate 100 trees", server):
            model = covey.train(dataset, "y", spec)
        with step("Batch-predict", server):
            body = {"dataset_id": dataset["id"], "keep": ["y"]}
            url = f"/v1/models/{model['id']}/batch-predictions"
            covey.finish(covey.call("POST", url, body))
        accuracy = model["metrics"]["accuracy"]["value"]
        print(f"\nAccuracy {accuracy:.3f}; the best possible is 0.841.")


if __name__ == "__main__":
    main()
