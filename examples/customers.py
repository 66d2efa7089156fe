#!/usr/bin/env python3
"""Prints a CSV of made-up subscribers, and whether each one left.

Usage: customers.py [ROWS [MONTH]]. Late payments matter more with every month.
"""

import csv
import math
import random
import sys

FEES = {"basic": 12, "plus": 25, "pro": 49}
COLUMNS = ("plan", "months", "fee", "tickets", "late_payments", "churned")


def customer(rng: random.Random, month: int) -> tuple[object, ...]:
    plan = rng.choice(list(FEES))
    months = 1 + int(rng.expovariate(1 / 18))
    markup = rng.uniform(0.8, 1.3)
    tickets = int(rng.expovariate(1 / 2))
    late = int(rng.expovariate(1))
    risk = -2.6 + 2.5 * (months < 6) + 6 * (markup - 1) + 0.4 * (1 + month) * late
    risk += tickets * (0.9 if plan == "basic" else 0.2) - months / 30
    churned = rng.random() < 1 / (1 + math.exp(-1.5 * risk))
    fee = "" if rng.random() < 0.05 else f"{FEES[plan] * markup:.2f}"
    return plan, months, fee, tickets, late, "yes" if churned else "no"


def main(rows: int = 1000, month: int = 0) -> None:
    rng = random.Random(month)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(customer(rng, month) for _ in range(rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
