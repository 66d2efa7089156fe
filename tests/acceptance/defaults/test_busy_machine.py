"""How jobs share the cores. `benchmarks/busy.py` times it."""

import os

import pytest

from benchmarks.busy import busy_processes
from benchmarks.data import generated, upload
from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps


def test_a_search_beside_busy_processes_still_beats_one_tree(covey):
    problem = generated("regression", 10_000, 10, classes=0)
    train, test = problem.split()
    dataset = upload(covey, train)
    tree = covey.train(dataset, "y", {"type": "tree", "min_samples_leaf": 10})
    with busy_processes(2):
        found = covey.train(dataset, "y", {"type": "auto", "time_budget_s": 5})
    assert problem.loss(covey, found, test) < 0.75 * problem.loss(covey, tree, test)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="It needs Linux.")
def test_a_job_leaves_one_core_only_while_predictions_are_served():
    cores = sorted(os.sched_getaffinity(0))
    with Server(workers=1) as server, server.client() as covey:
        dataset = steps.upload(covey)
        model, [worker] = steps.train(covey, dataset), server.workers()
        steps.under_way(covey, steps.submit(covey, dataset, steps.ENDLESS))
        assert (worker.nice(), worker.cpu_affinity()) == (os.nice(0), cores)
        eventually(
            lambda: (
                covey.predict(model, steps.ROWS)
                and worker.cpu_affinity() == (cores[:-1] or cores)
            )
        )
        eventually(lambda: worker.cpu_affinity() == cores)
