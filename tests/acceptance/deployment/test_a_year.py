"""A model's life on two replicas, from its first training to a rollback."""

import time

import pytest

from benchmarks.watching import eventually
from tests.support.receivers import Receiver
from tests.support.subscribers import (
    drifted,
    keep,
    kept_dataset,
    monitor,
    score,
    send_outcomes,
    subscribers,
    train_churn,
)

pytestmark = pytest.mark.xdist_group("site")


def changed(rows, seed):
    """Prices have risen, and people now leave for other reasons."""
    table = subscribers(rows, seed, reversed_effect=True)
    return table.assign(charges=table.charges + 30)


def serve(pair, table):
    """Half on each replica. Gives the versions that answered."""
    halves = zip(pair, (table[::2], table[1::2]), strict=True)
    return {score(covey, half, "churn")["version"] for covey, half in halves}


def test_a_model_is_watched_replaced_and_rolled_back(pair):
    one, other = pair

    def heard(type):
        """The data of the events of this type that were delivered, each once."""
        events = {event["id"]: event for event in receiver.events(hook["secret"])}
        return [event["data"] for event in events.values() if event["type"] == type]

    def settled(check):
        """Replicas hear of a change by a signal, or else at their next poll."""
        eventually(lambda: all(map(check, pair)), 10)

    with Receiver() as receiver:
        hook = one.call("POST", "/v1/webhooks", {"url": receiver.url})
        train_churn(one, subscribers(2000, 1))
        assert eventually(lambda: heard("job.succeeded"))[0]["version"] == 1
        other.call("PUT", "/v1/models/churn@1/aliases/production")
        keep(one, id_column="id", keep_rows=1)
        no_id = subscribers(1, 9).drop(columns="id")
        settled(lambda covey: score(covey, no_id, "churn@1")["warnings"])
        probes = eventually(
            lambda: (n := monitor(one)["rows"]) == monitor(other)["rows"] and n
        )

        spring = subscribers(2000, 2)
        assert serve(pair, spring) == {1}
        assert send_outcomes(other, spring)["matched"] == 2000
        calm = monitor(one)
        assert calm["rows"] == probes + 2000
        assert (drifted(calm), calm["drifting"], calm["degraded"]) == (
            set(),
            False,
            False,
        )

        summer = changed(3000, 3)
        serve(pair, summer)
        assert eventually(lambda: heard("model.drifted"))[0]["columns"] == ["charges"]
        assert send_outcomes(one, summer)["matched"] == 3000
        assert eventually(lambda: heard("model.degraded"))[0]["version"] == 1

        dataset = kept_dataset(other, since=calm["until"], with_outcomes_only=True)
        assert dataset["rows"] == 3000
        job = {"dataset_id": dataset["id"], "from_model": "churn"}
        other.finish(other.call("POST", "/v1/jobs", job))
        one.call("PUT", "/v1/models/churn@2/aliases/production", {"shadow": True})
        time.sleep(1)  # Past each replica's next poll.
        autumn = changed(1000, 4)
        assert serve(pair, autumn) == {1}
        eventually(lambda: monitor(one, "churn@2")["rows"] == 1000)
        assert send_outcomes(other, autumn)["matched"] == 1000
        [shadow] = monitor(one, "churn")["versions"]
        assert shadow["paired"] == 1000
        assert shadow["differences"]["roc_auc"]["low"] > 0.3

        other.call("PUT", "/v1/models/churn@2/aliases/production")
        settled(lambda covey: score(covey, no_id, "churn")["version"] == 2)
        assert one.call("POST", "/v1/models/churn@production/rollback")["version"] == 1
        settled(lambda covey: score(covey, no_id, "churn")["version"] == 1)
        eventually(lambda: len(heard("alias.moved")) == 3)
        assert len(heard("model.drifted")) == len(heard("model.degraded")) == 1
    trail = other.call("GET", "/v1/events?type=alias.moved&model=churn")["items"]
    moves = [(e["data"]["from_version"], e["data"]["to_version"]) for e in trail]
    assert moves == [(2, 1), (1, 2), (None, 1)]
    assert {event["key_name"] for event in trail} == {"test"}
