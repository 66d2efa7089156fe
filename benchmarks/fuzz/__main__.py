"""Fuzzes a new server: `python -m benchmarks.fuzz --minutes 30 --seed 7`.

Each failure is printed as the command that replays it, which shows the server's log.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import count, groupby, takewhile

from benchmarks.fuzz.running import failures
from benchmarks.fuzz.session import Session
from benchmarks.harness import Server


def print_counts(counts: Counter[tuple[str, str, int]]) -> None:
    print("| Kind | Request | By status |\n|---|---|---|")
    for (kind, step), keys in groupby(sorted(counts), lambda key: key[:2]):
        statuses = ", ".join(f"{key[2]}: {counts[key]:,}" for key in keys)
        print(f"| {kind} | {step} | {statuses} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int, nargs="+", help="Replay only these.")
    arguments, failed = parser.parse_args(), 0
    with Server() as server, server.client() as covey:
        session, log_start = Session(covey), len(server.log)
        ends = time.monotonic() + 60 * arguments.minutes
        cases = arguments.case or takewhile(lambda _: time.monotonic() < ends, count())
        for failure in failures(server, session, arguments.seed, cases):
            print(failure, flush=True)
            failed += 1
        if arguments.case:
            print(server.log[log_start:])
    print_counts(session.counts)
    print(f"\n{session.counts.total():,} requests, {failed:,} failures")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
