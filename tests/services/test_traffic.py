"""Stored traffic survives merging, outages and backups, and goes when it should."""

from contextlib import closing
from datetime import timedelta
from time import time_ns

import pytest

from app.db import monitors, traffic
from app.db.repository import now
from app.monitoring.keeping import Keeping, MonitorSettings
from app.monitoring.observations import observe
from app.monitoring.report import TimeRange
from app.monitoring.report_schema import Monitor
from app.services.backups import back_up, restore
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


def predict(app, recorder, record, ids):
    loaded = load_in_child(app.store, record)
    model = loaded.model
    sent = [{"id": id, "age": 18 + id % 60, "plan": "pro"} for id in ids]
    rows, keeping = model.reader.from_records(sent), Keeping.of(KEEP, record.summary)
    outputs = model.predict(rows.values)
    recorder.observe(loaded, observe(model, rows, outputs, keeping, time_ns() // 1000))


def serve(app, model, batches):
    """Each batch of ids is predicted, stored, and given its outcomes."""
    with closing(TrafficRecorder(app.backend)) as recorder:
        for ids in batches:
            predict(app, recorder, model, ids)
            recorder.flush()
            sent = [{"id": id, "churned": ["no", "yes"][id % 2]} for id in ids]
            receipt = Outcomes(app.backend, app.isolate).add(
                WORKSPACE,
                model.id,
                lambda reader, sent=sent: [reader.from_records(sent)],
            )
            assert receipt.matched == len(ids)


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


def test_a_prune_keeps_an_old_version_that_is_still_called(app):
    called, idle = monitored(app), app.train()
    serve(app, called, [range(3)])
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
