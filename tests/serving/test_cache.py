"""Which models stay loaded."""

import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from app.serving import cache as cache_module
from app.serving.cache import ModelCache
from tests.support.refusals import refused
from tests.support.steps import ROWS


@pytest.fixture
def records(app):
    """Three models of one size."""
    model = app.train()
    return [replace(model, id=id) for id in "abc"]


@pytest.fixture
def cache_for(app, records):
    """A cache whose budget is the size of so many models."""
    size = records[0].artifact.size_bytes
    with ExitStack() as stack:
        yield lambda models: stack.enter_context(
            closing(ModelCache(app.store, int(models * size)))
        )


def load(cache, *records):
    return [cache.load(record).result(20) for record in records]


def test_a_loaded_model_predicts_and_is_kept(cache_for, records):
    cache = cache_for(3)
    assert cache.get("a") is None
    [loaded] = load(cache, records[0])
    assert cache.get("a") is loaded
    model = loaded.model
    outputs = model.predict(model.reader.from_records(ROWS).values)
    assert model.decide(outputs) == ["no", "yes"]


def test_the_least_recently_used_model_makes_room(cache_for, records):
    cache, (a, b, c) = cache_for(2), records
    load(cache, a, b)
    cache.get("a")
    load(cache, c)
    assert (cache.ids(), cache.loads, cache.evictions) == ({"a", "c"}, 3, 1)
    assert cache.size_bytes() == 2 * a.artifact.size_bytes


def test_a_model_over_the_whole_budget_is_served_alone(cache_for, records):
    cache = cache_for(0.5)
    load(cache, *records)
    assert cache.ids() == {"c"}


def test_the_number_of_models_is_limited_too(cache_for, records, monkeypatch):
    monkeypatch.setattr(cache_module, "_MAX_MODELS", 2)
    cache = cache_for(100)
    load(cache, *records)
    assert cache.ids() == {"b", "c"}


def test_dropping_forgets_only_the_named_models(cache_for, records):
    cache = cache_for(3)
    load(cache, *records)
    cache.drop({"a", "never loaded"})
    assert cache.ids() == {"b", "c"}


def test_a_slow_load_is_shared_and_holds_up_no_other(
    app, cache_for, records, monkeypatch
):
    cache, slow, other = cache_for(3), records[0], app.train()
    gate, open_file = threading.Event(), app.store.open

    def open_slowly(folder, name):
        assert folder != slow.artifact.folder or gate.wait(60)
        return open_file(folder, name)

    monkeypatch.setattr(app.store, "open", open_slowly)
    first, second = cache.load(slow), cache.load(slow)
    load(cache, other)
    assert not first.done()
    gate.set()
    assert first.result(20) is second.result(20)
    assert cache.loads == 2


def test_a_failed_load_evicts_nothing_and_is_tried_again(app, cache_for, records):
    cache, (a, b, _) = cache_for(1), records
    load(cache, a)
    with app.store_outage(), refused("file_missing"):
        load(cache, b)
    assert cache.ids() == {"a"}
    load(cache, b)
    assert cache.ids() == {"b"}
