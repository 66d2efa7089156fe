import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from benchmarks.watching import eventually
from tests.support import steps
from tests.support.steps import ENDLESS, job_now, listed, problem


def test_a_job_ends_with_one_model(each_covey):
    dataset = steps.upload(each_covey)
    body = {"dataset_id": dataset["id"], "target": "churned", "spec": steps.TREE}
    response = each_covey.post("/v1/jobs", json=body)
    assert response.status_code == 202
    assert response.json()["task"] == "classification"

    job = each_covey.finish(response.json())
    assert (job["kind"], job["progress"], job["attempts"]) == ("train", 1, 1)
    assert job["error"] is None
    moments = [job[f"{step}_at"] for step in ("created", "started", "finished")]
    assert sorted(moments, key=datetime.fromisoformat) == moments
    (model,) = listed(each_covey, "models")
    assert job["model_id"] == job["result"]["model_id"] == model["id"]
    assert model["metrics"]["accuracy"]["value"] > 0.9


def test_a_job_shows_what_was_posted_so_that_it_can_be_posted_again(each_covey):
    dataset = steps.upload(each_covey)
    body = {"dataset_id": dataset["id"], "target": "churned", "spec": steps.TREE}
    body |= {"name": "déjà", "bounds": None, "exclude": ["plan"] * 2000}
    first = each_covey.call("POST", "/v1/jobs", content=json.dumps(body, indent=2))
    assert first["request"] == body
    assert each_covey.finish(first)["request"] == body
    again = each_covey.finish(each_covey.call("POST", "/v1/jobs", first["request"]))
    for route, small in (
        ("batch-predictions", {"dataset_id": dataset["id"], "keep": []}),
        ("analyses", {"type": "partial_dependence", "columns": ["age"]}),
    ):
        path = f"/v1/models/{again['model_id']}/{route}"
        job = each_covey.finish(each_covey.call("POST", path, small))
        assert job["request"] == small
        assert listed(each_covey, "jobs")[0] == job


def test_neither_a_job_nor_its_watcher_waits_for_a_poll(each_covey):
    """Both poll once a second, so by polling each of these jobs would take a second."""
    dataset = steps.upload(each_covey)
    waits = []
    for _ in range(7):
        job = each_covey.finish(steps.submit(each_covey, dataset))
        seen = time.time()
        created, started, finished = (
            datetime.fromisoformat(job[f"{step}_at"]).timestamp()
            for step in ("created", "started", "finished")
        )
        waits.append(started - created + seen - finished)
    assert statistics.median(waits) < 0.5


def test_a_long_poll_lasts_until_its_time_is_up_or_the_job_ends(
    each_server, each_covey
):
    dataset = steps.upload(each_covey)
    with ThreadPoolExecutor(1) as threads:
        with steps.frozen(each_server.workers()):
            path = f"/v1/jobs/{steps.submit(each_covey, dataset)['id']}"
            patient = threads.submit(each_covey.call, "GET", f"{path}?wait=300")
            hasty = each_covey.get(f"{path}?wait=0.3")
            assert hasty.json()["finished_at"] is None
            assert hasty.elapsed.total_seconds() >= 0.29
            assert not patient.done()
        assert patient.result(timeout=60)["status"] == "succeeded"


def test_a_running_job_shows_progress_blocks_nothing_and_can_be_cancelled(
    each_server, each_covey
):
    dataset = steps.upload(each_covey)
    model = steps.train(each_covey, dataset)
    before = steps.stored(each_server)
    job = steps.under_way(each_covey, steps.submit(each_covey, dataset, ENDLESS))
    path = f"/v1/jobs/{job['id']}"
    earlier = job_now(each_covey, job)["progress"]
    eventually(lambda: earlier < job_now(each_covey, job)["progress"] < 1)
    assert each_covey.predict(model, steps.ROWS)["predictions"] == ["no", "yes"]
    assert [j["id"] for j in listed(each_covey, "jobs", status="running")] == [
        job["id"]
    ]
    problem(each_covey.delete(path), 409, "job_unfinished")

    cancelled = steps.cancel(each_covey, job)
    assert (cancelled["status"], cancelled["model_id"]) == ("cancelled", None)
    assert steps.cancel(each_covey, job) == cancelled
    assert each_covey.delete(path).status_code == 204
    problem(each_covey.get(path), 404, "job_not_found")
    eventually(lambda: steps.stored(each_server) <= before)
    assert listed(each_covey, "models") == [model]


def test_a_job_cancelled_in_the_queue_never_starts(each_server, each_covey):
    dataset = steps.upload(each_covey)
    with steps.frozen(each_server.workers()):
        *ahead, last = (steps.submit(each_covey, dataset) for _ in range(3))
        steps.cancel(each_covey, last)
    for job in ahead:
        each_covey.finish(job)
    last = job_now(each_covey, last)
    assert (last["status"], last["attempts"]) == ("cancelled", 0)
    assert len(listed(each_covey, "models")) == 2


def test_an_ended_job_cannot_be_cancelled_and_its_model_outlives_it(each_covey):
    job = each_covey.finish(steps.submit(each_covey, steps.upload(each_covey)))
    problem(each_covey.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_ended")
    each_covey.call("DELETE", f"/v1/jobs/{job['id']}")
    assert each_covey.predict(job["model_id"], steps.ROWS)["version"] == 1


def test_a_job_fails_at_its_time_limit(each_covey):
    dataset = steps.upload(each_covey)
    job = each_covey.wait(steps.submit(each_covey, dataset, ENDLESS, time_limit_s=0.2))
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert job["error"]["code"] == "time_limit"
    assert "0.2 s" in job["error"]["message"]
    assert listed(each_covey, "models") == []


def test_a_job_names_its_dataset_and_models_until_they_are_deleted(each_covey):
    covey = each_covey
    dataset, other = steps.upload(covey), steps.upload(covey)
    first, second = (steps.train(covey, dataset, name="m") for _ in range(2))
    body = {"type": "evaluation", "dataset_id": other["id"], "against": "m@1"}
    posted = covey.call("POST", "/v1/models/m@2/analyses", body)
    covey.finish(posted)

    def names(job):
        parts = ("model_name", "model_version", "against_name", "against_version")
        return job["dataset_name"], *(job[part] for part in parts)

    jobs = covey.call("GET", "/v1/jobs")["items"]
    assert (posted["model_id"], posted["against_id"]) == (second["id"], first["id"])
    assert names(posted) == names(jobs[0]) == (other["name"], "m", 2, "m", 1)
    assert names(jobs[2]) == (dataset["name"], "m", 1, None, None)
    covey.call("DELETE", f"/v1/datasets/{other['id']}")
    covey.call("DELETE", "/v1/models?name=m")
    assert names(covey.call("GET", f"/v1/jobs/{posted['id']}")) == (
        None,
        "m",
        None,
        None,
        None,
    )
