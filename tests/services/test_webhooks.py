"""The outbox and its dispatchers, on real databases and sockets."""

import time
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from app.db import events, outbox
from app.db.repository import now
from app.db.tables import deliveries
from app.limits import MAX_WEBHOOKS
from app.services.backups import back_up, restore
from app.services.dispatcher import Dispatcher
from app.services.webhooks import WebhookRequest, Webhooks
from app.settings import Settings
from app.webhooks.sending import Reply
from benchmarks.watching import eventually
from tests.support.installation import EVERYTHING, WORKSPACE
from tests.support.receivers import Receiver, hang
from tests.support.refusals import refused

ALLOW = {"webhook_allow": "127.0.0.1", "webhook_timeout_s": 300}


@pytest.fixture
def app(install, database_url):
    return install(database_url=database_url, **ALLOW)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def subscribe(app, receiver, workspace=WORKSPACE, **fields):
    request = WebhookRequest(url=receiver.url, **fields)
    return Webhooks(app.backend).create(workspace, request)


def emit(app, type="job.failed", workspace=WORKSPACE, **data):
    with app.database.writing() as connection:
        events.add(connection, workspace, "tests", type, data)


def deliveries_of(app, webhook):
    return Webhooks(app.backend).deliveries(WORKSPACE, webhook.id, EVERYTHING).items


def statuses(app, webhook):
    return [delivery.status for delivery in deliveries_of(app, webhook)]


def claim(app):
    with app.database.writing() as connection:
        return outbox.claim(connection, 60, 10)


def finish(app, attempt, status_code):
    with app.database.writing() as connection:
        outbox.finish(connection, attempt, Reply(status_code))


@contextmanager
def dispatching(app):
    with closing(Dispatcher(app.backend)) as dispatcher:
        dispatcher.start()
        yield


def test_only_committed_events_of_its_types_and_workspace_are_queued(app, receiver):
    webhook = subscribe(app, receiver, types=["job.failed"])
    emit(app, "job.succeeded")
    emit(app, workspace="other")
    with pytest.raises(ZeroDivisionError), app.database.writing() as connection:  # noqa: PT012
        events.add(connection, WORKSPACE, None, "job.failed", {})
        raise ZeroDivisionError
    assert statuses(app, webhook) == []
    emit(app)
    assert statuses(app, webhook) == ["pending"]


def test_replicas_send_each_event_once_past_receivers_that_hang(
    app, install, database_url, receiver
):
    other = install(database_url=database_url, **ALLOW)
    webhook = subscribe(app, receiver)
    with Receiver(hang) as stuck:
        hanging = [subscribe(app, stuck) for _ in range(MAX_WEBHOOKS - 1)]
        with refused("too_many_webhooks"):
            subscribe(app, stuck)
        with dispatching(app), dispatching(other):
            for number in range(10):
                emit(app, number=number)
            eventually(lambda: statuses(app, webhook) == ["succeeded"] * 10)
            eventually(lambda: len(stuck.requests) == len(hanging))
    numbers = [event["data"]["number"] for event in receiver.events(webhook.secret)]
    assert numbers == list(range(10))
    assert "stopped" in deliveries_of(app, hanging[0])[-1].last_error


def test_a_lost_attempt_is_repeated_and_then_changes_nothing(app, receiver):
    webhook = subscribe(app, receiver)
    emit(app)
    [lost] = claim(app)
    assert claim(app) == []
    app.execute("UPDATE webhooks SET lease_ends = 0")
    [attempt] = claim(app)
    assert (attempt.event, attempt.number) == (lost.event, 2)
    finish(app, attempt, 200)
    finish(app, lost, 500)
    assert statuses(app, webhook) == ["succeeded"]


def test_a_failure_backs_off_and_lets_later_events_pass(app, receiver):
    webhook = subscribe(app, receiver)
    emit(app, number=0)
    emit(app, number=1)
    app.execute("UPDATE deliveries SET attempts = 3")
    finish(app, *claim(app), 503)
    failed = deliveries_of(app, webhook)[-1]
    assert (failed.status, failed.last_status_code) == ("pending", 503)
    assert 20 < failed.due - time.time() < 70
    [attempt] = claim(app)
    assert attempt.event.data == {"number": 1}
    Webhooks(app.backend).delete(WORKSPACE, webhook.id)
    finish(app, attempt, 503)
    assert claim(app) == []


def test_old_deliveries_fail_and_are_later_deleted(app, receiver):
    webhook = subscribe(app, receiver)
    emit(app)
    for days, expected in [(2, ["pending"]), (4, ["failed"]), (31, [])]:
        with app.database.writing() as connection:
            then = now() - timedelta(days)
            connection.execute(deliveries.update().values(created_at=then))
            assert outbox.has_work(connection) == (days == 2)
            outbox.expire(connection)
        assert statuses(app, webhook) == expected


def test_a_restored_backup_sends_what_was_pending(app, install, receiver, tmp_path):
    webhook = subscribe(app, receiver)
    emit(app)
    back_up(app.settings, tmp_path / "backup")
    restore(Settings(data_dir=tmp_path / "restored"), tmp_path / "backup")
    with dispatching(install(data_dir=tmp_path / "restored", **ALLOW)):
        assert len(eventually(lambda: receiver.events(webhook.secret))) == 1
