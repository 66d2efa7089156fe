"""Failing at once during an outage, and noticing its end."""

import threading
import time

from app.runtime.circuit_breaker import CircuitBreaker
from benchmarks.watching import eventually
from tests.support.refusals import refused


def test_calls_share_one_probe_and_go_through_once_it_is_answered():
    probes, back = [], threading.Event()
    breaker = CircuitBreaker(lambda: probes.append(1) or back.wait(60), "away", "Away.")
    breaker.trip()
    for _ in range(100):
        with refused("away"):
            breaker.admit()
    assert len(probes) == 1
    back.set()
    eventually(breaker.is_alive)
    breaker.admit()


def test_the_first_call_after_an_outage_waits_for_a_distant_service():
    breaker = CircuitBreaker(lambda: time.sleep(0.6) or True, "away", "Away.")
    breaker.trip()
    breaker.admit()
    assert breaker.is_alive()
