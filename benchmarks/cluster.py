"""How much faster a forest trains on two one-thread Dask workers than on one.

Each time is a whole job through the API, from submission to its end. The server that
runs the job, the scheduler and the workers all share this machine.
"""

import argparse
import statistics
import time
from pathlib import Path

from benchmarks.dask_cluster import DaskCluster
from benchmarks.data import generated, upload
from benchmarks.harness import Client, Json, Server


def seconds(covey: Client, dataset: Json, trees: int, repeats: int) -> list[float]:
    covey.train(dataset, "y", {"type": "random_forest", "n_estimators": 8})  # Warms up.
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        covey.train(dataset, "y", {"type": "random_forest", "n_estimators": trees})
        times.append(time.perf_counter() - started)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--trees", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, help="unused: the table is generated")
    given = parser.parse_args()

    times = {}
    with DaskCluster() as dask:
        dask.start_scheduler()
        server = Server(workers=1, dask_scheduler=dask.address)
        with server, server.client() as covey:
            dataset = upload(covey, generated("forest", given.rows, 20, 2).frame)
            for workers in (1, 2):
                dask.start_workers(workers)
                times[workers] = seconds(covey, dataset, given.trees, given.repeats)

    print(f"A forest of {given.trees} trees on {given.rows:,} rows by 20 columns\n")
    print("| Dask workers | Median seconds | Range | Speed-up |\n|---|---|---|---|")
    for workers, own in times.items():
        median, span = statistics.median(own), f"{min(own):.2f} to {max(own):.2f}"
        ratio = statistics.median(times[1]) / median
        print(f"| {workers} | {median:.2f} | {span} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
