"""Endless jobs hold neither every worker, nor any worker for ever."""

from contextlib import ExitStack, closing

from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.served import in_new_workspace
from tests.support.steps import job_now

SEARCH = {
    "type": "tune",
    "n_trials": 10_000,
    "estimator": {"type": "random_forest", "n_estimators": 10_000},
}


def test_a_workspace_trains_while_another_s_endless_jobs_hold_every_worker(server):
    with in_new_workspace(server) as greedy, in_new_workspace(server) as modest:
        dataset = steps.upload(greedy)
        jobs = [greedy.submit(dataset, "churned", SEARCH) for _ in range(3)]
        try:
            for job in jobs[:2]:
                steps.running(greedy, job)
            small = steps.submit(modest, steps.upload(modest))
            eventually(lambda: job_now(modest, small)["status"] == "succeeded")
            eventually(lambda: len(server.workers()) == 2)
            states = [job_now(greedy, job) for job in jobs]
            assert [(job["status"], job["attempts"]) for job in states] == [
                ("running", 1),
                ("running", 1),
                ("queued", 0),
            ]
        finally:
            for job in reversed(jobs):
                steps.cancel(greedy, job)


def test_a_workspace_trains_while_another_holds_several_machines(install, postgres):
    app = install(database_url=(url := postgres.new_database()))
    endless = [app.submit("greedy", spec=steps.ENDLESS) for _ in range(3)]
    settings = {"database_url": url, "data_dir": app.settings.data_dir, "workers": 1}
    machines = [Server(command=["worker"], **settings) for _ in range(2)]

    def states():
        return [(job.status, job.attempts) for job in map(app.job, endless)]

    held = [("running", 1), ("running", 1), ("queued", 0)]
    with ExitStack() as stack:
        for machine in machines:
            stack.enter_context(closing(machine)).start()
        eventually(lambda: states() == held, 280)
        small = app.submit("modest")
        eventually(lambda: app.job(small).status == "succeeded")
        eventually(lambda: [len(machine.workers()) for machine in machines] == [1, 1])
        assert states() == held


def test_a_worker_holds_jobs_that_were_already_queued_to_its_time_limit(app):
    jobs = [app.submit(spec=steps.ENDLESS, time_limit_s=own) for own in (None, 3_600)]
    settings = {"data_dir": app.settings.data_dir, "job_time_limit_s": 0.3}
    with closing(Server(command=["worker"], **settings)) as worker:
        worker.start()
        eventually(lambda: all(app.job(job).ended for job in jobs), 280)
    for job in map(app.job, jobs):
        assert (job.error.code, job.attempts) == ("time_limit", 1)
        assert "the server's time limit of 0.3 s" in job.error.message
        assert "operator raise COVEY_JOB_TIME_LIMIT_S" in job.error.message
