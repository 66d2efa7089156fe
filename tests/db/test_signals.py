"""Signals between the processes that share a database."""

import pytest

from app.db.database import signal_on_commit
from app.db.signals import JOB_ENDED, JOB_QUEUED
from benchmarks.watching import eventually


def listen(app, topic):
    heard = []
    app.database.signals.subscribe(topic, heard.append)
    return heard


def test_a_signal_is_sent_on_commit_and_never_on_rollback(app):
    heard = listen(app, JOB_ENDED)

    def signal(subject, error=None):
        with app.database.writing() as connection:
            signal_on_commit(connection, f"{JOB_ENDED}:{subject}")
            assert heard == []
            if error:
                raise error

    with pytest.raises(KeyError):
        signal("undone", KeyError)
    signal("done")
    assert heard == ["done"]


def test_another_process_hears_that_a_job_was_queued(each_app, install, database_url):
    heard = listen(install(database_url=database_url), JOB_QUEUED)
    # Signals that are sent before the listener's thread has connected are lost.
    eventually(lambda: each_app.submit() and heard, seconds=10)
    assert heard[0] == ""
