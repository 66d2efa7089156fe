"""Stored traffic survives merging, outages and backups, and goes when it should."""

from contextlib import closing, contextmanager
from datetime import timedelta
from time import time_ns

import pytest

from app.db import monitors, traffic
from app.db.repository import now
from app.errors import UnavailableError
from app.monitoring import outcomes
from app.monitoring.keeping import Keeping, MonitorSettings
from app.monitoring.observations import observe
from app.monitoring.report import TimeRange
from app.monitoring.report_schema import Monitor
from app.services.backups import back_up, restore
from app.services.monitoring import recorder as recording
from app.services.monitoring.compaction import Compactor
from app.services.monitoring.kept_datasets import TrafficRequest, submit_traffic_job
from app.services.monitoring.monitors import Monitors
from app.services.monitoring.outcomes import Outcomes
from app.services.monitoring.recorder import TrafficRecorder
from app.services.pruning import PruneRequest, Pruning
from app.serving.cache import load_in_child
from app.settings import Settings
from tests.support.installation import WORKSPACE

KEEP = MonitorSettings(id_column="id", keep_rows=1)


def monitored(app):
    model = app.train()
    Monitors(app.backend).set(WORKSPACE, model.id, KEEP)
    return model


def predict(app, recorder, record, ids, hours_ago=0):
    loaded = load_in_child(app.store, record)
    model = loaded.model
    sent = [{"id": id, "age": 18 + id % 60, "plan": "pro"} for id in ids]
    rows, keeping = model.reader.from_records(sent), Keeping.of(KEEP, record.summary)
    outputs = model.predict(rows.values)
    time = time_ns() // 1000 - hours_ago * 3_600_000_000
    recorder.observe(loaded, observe(model, rows, outputs, keeping, time))


def send_outcomes(app, model, ids):
    sent = [{"id": id, "churned": ["no", "yes"][id % 2]} for id in ids]
    service = Outcomes(app.backend, app.isolate)
    return service.add(WORKSPACE, model.id, lambda reader: [reader.from_records(sent)])


def serve(app, model, batches):
    """Each batch of ids is predicted, stored, and given its outcomes."""
    with closing(TrafficRecorder(app.backend)) as recorder:
        for ids in batches:
            predict(app, recorder, model, ids)
            recorder.flush()
            assert send_outcomes(app, model, ids).matched == len(ids)


def figures(app, model):
    times = TimeRange(now() - timedelta(9), now() + timedelta(9), "day")
    body = Monitors(app.backend).report_json(WORKSPACE, model.id, times, app.isolate)
    found = Monitor.model_validate_json(body)
    return found.rows, found.outcomes, found.metrics, found.columns


def files(app):
    with app.database.reading() as connection:
        return traffic.files_of(connection, WORKSPACE, "churn")


def test_merging_changes_no_figure(each_app):
    app, model = each_app, monitored(each_app)
    before_traffic = app.folders()
    serve(app, model, [range(50), range(50, 80), range(40, 120)])
    expected, compactor = figures(app, model), Compactor(app.backend)
    assert expected[:2] == (160, 160)
    compactor.merge(now() - timedelta(minutes=1))
    assert len(files(app)) == 6
    compactor.merge(now() + timedelta(days=40))
    app.backend.sweep()
    days = {file.first_at.date() for file in files(app)}  # Two, around midnight.
    assert len(files(app)) <= 2 * len(days)
    assert app.folders() - before_traffic == {file.id for file in files(app)}
    with app.database.reading() as connection:
        assert len(traffic.latest_counts(connection, model.id, 999)[1]) <= len(days)
    assert figures(app, model) == expected


def test_files_expire_but_not_under_a_job_that_reads_them(each_app):
    app, model = each_app, monitored(each_app)
    serve(app, model, [range(10), range(10, 20)])
    compactor = Compactor(app.backend)
    compactor.expire()
    job = submit_traffic_job(
        app.submissions, WORKSPACE, model.id, TrafficRequest(), None
    )
    Monitors(app.backend).set(WORKSPACE, model.id, MonitorSettings(keep_days=1e-9))
    compactor.expire()
    compactor.merge(now() + timedelta(days=40))
    kept = {file.id for file in files(app)}
    assert len(kept) == 4
    assert app.run(job).result.outcomes == 20
    compactor.expire()
    app.backend.sweep()
    assert not files(app)
    assert not kept & app.folders()
    assert figures(app, model)[:2] == (20, 0)


def test_all_of_it_goes_with_the_model(each_app):
    app, model = each_app, monitored(each_app)
    serve(app, model, [range(10)])
    with closing(TrafficRecorder(app.backend)) as recorder:
        predict(app, recorder, model, range(10))
        app.models.delete(WORKSPACE, model.id, "test")
    app.execute("UPDATE loose_folders SET sweep_after = '2000-01-01'")
    app.backend.sweep()
    assert app.folders() == {app.customers().files.folder}
    with app.database.reading() as connection:
        assert monitors.settings(connection, WORKSPACE, "churn") == MonitorSettings()
        assert traffic.latest_counts(connection, model.id, 1) == (0, [])


def test_a_prune_keeps_an_old_version_that_is_called_or_has_kept_rows(app):
    called, with_rows, idle = monitored(app), app.train(), app.train()
    serve(app, with_rows, [range(3)])
    app.execute("UPDATE traffic_counts SET last_at = '2000-01-01'")
    serve(app, called, [range(3)])
    app.execute(f"DELETE FROM traffic_files WHERE model_id = '{called.id}'")
    app.execute("UPDATE models SET created_at = '2000-01-01'")
    pruned = Pruning(app.backend, WORKSPACE, "test").prune(
        PruneRequest(older_than_days=1)
    )
    assert [model.id for model in pruned.models] == [idle.id]


def test_a_backup_has_it(app, install, tmp_path):
    model = monitored(app)
    serve(app, model, [range(30)])
    back_up(app.settings, tmp_path / "backup.zip")
    restore(Settings(data_dir=tmp_path / "new"), tmp_path / "backup.zip")
    restored = install(data_dir=tmp_path / "new")
    assert figures(restored, model) == figures(app, model)
    serve(restored, model, [range(30, 40)])


@pytest.mark.parametrize("away", ["database", "store"])
def test_an_outage_loses_nothing_and_counts_nothing_twice(app, away):
    model = monitored(app)
    outage = (
        app.store_outage
        if away == "store"
        else lambda: app.database_outage("traffic_counts")
    )
    load_in_child(app.store, model)
    with closing(TrafficRecorder(app.backend)) as recorder, outage():
        for ids in (range(10), range(10, 30)):
            predict(app, recorder, model, ids)
            recorder.flush()
        assert not files(app)
    assert figures(app, model)[0] == sum(file.rows for file in files(app)) == 30


def test_a_commit_that_only_seemed_to_fail_is_not_repeated(app, monkeypatch):
    model, writing, fates = monitored(app), app.database.writing, [True, False, True]

    @contextmanager
    def losing_replies(lock_key=None):
        with writing(lock_key) as connection:
            yield connection
        if lock_key and fates and fates.pop(0):
            raise UnavailableError("database_unavailable", "The reply was lost.")

    with closing(TrafficRecorder(app.backend)) as recorder:
        monkeypatch.setattr(app.database, "writing", losing_replies)
        predict(app, recorder, model, range(30))
        for _ in range(3):
            recorder.flush()
    assert not fates
    assert figures(app, model)[0] == sum(file.rows for file in files(app)) == 30


def test_of_a_request_that_is_too_large_to_keep_only_counts_are_kept(app, monkeypatch):
    monkeypatch.setattr("app.monitoring.observations.MAX_KEPT_BYTES", 5_000)
    monkeypatch.setattr(recording, "_MOST_REQUESTS", 1)
    model = monitored(app)
    with closing(TrafficRecorder(app.backend)) as recorder:
        for ids in (range(10), range(10, 510)):
            predict(app, recorder, model, ids)
    assert (figures(app, model)[0], recorder.dropped_rows) == (510, 500)
    assert sum(file.rows for file in files(app)) == 10


def test_past_the_limit_on_waiting_rows_only_counts_are_kept(app, monkeypatch):
    monkeypatch.setattr(recording, "_MOST_WAITING_BYTES", 0)
    monkeypatch.setattr(recording, "_MOST_REQUESTS", 1)
    model = monitored(app)
    with (
        closing(TrafficRecorder(app.backend)) as recorder,
        app.database_outage("models"),
    ):
        for ids in (range(10), range(10, 30)):
            predict(app, recorder, model, ids)
    recorder.flush()
    assert (figures(app, model)[0], recorder.dropped_rows) == (30, 20)


@pytest.mark.parametrize(("hours_ago", "joined"), [(0, 10), (2, 0)])
def test_an_outcome_skips_a_prediction_that_a_later_one_replaced(
    app, hours_ago, joined
):
    old, new = monitored(app), app.train()
    with closing(TrafficRecorder(app.backend)) as recorder:
        predict(app, recorder, old, range(10), hours_ago)
        predict(app, recorder, new, range(10))
    assert send_outcomes(app, new, range(10)).matched == 10
    assert [figures(app, model)[1] for model in (old, new)] == [joined, 10]


def test_old_files_are_read_only_for_ids_that_newer_ones_lack(app, monkeypatch):
    monkeypatch.setattr(outcomes, "_FIRST_ROUND_FILES", 1)
    model = monitored(app)
    with closing(TrafficRecorder(app.backend)) as recorder:
        for ids in (range(10), range(10, 20)):
            app.execute("UPDATE traffic_files SET last_at = '2020-01-01'")
            predict(app, recorder, model, ids)
            recorder.flush()
    assert send_outcomes(app, model, [5, 15]).matched == 2
    app.store.delete(files(app)[0].id)
    assert not send_outcomes(app, model, range(10, 20)).warnings


@pytest.mark.parametrize(
    "damage", [lambda f: f.unlink(), lambda f: f.write_text("PAR1")]
)
def test_a_lost_file_costs_only_its_own_rows(app, damage):
    model = monitored(app)
    serve(app, model, [range(10), range(10, 20), range(20, 30)])
    first = files(app)[0]
    damage(app.settings.data_dir / "objects" / first.id / "kept.parquet")
    for _ in range(4):
        Compactor(app.backend).merge(now() + timedelta(days=40))
    assert len(files(app)) < 6
    receipt = send_outcomes(app, model, range(30))
    assert receipt.matched == 20
    assert first.id in receipt.warnings[0].message
