"""Logs and metrics."""

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps


def test_log_lines_carry_request_and_job_ids(server, covey):
    job = covey.finish(steps.submit(covey, steps.upload(covey)))
    request_id = covey.get("/v1/jobs/none").headers["x-request-id"]

    def line(**facts):
        return [r for r in steps.records(server) if facts.items() <= r.items()]

    eventually(lambda: line(request_id=request_id, status=404, path="/v1/jobs/none"))
    eventually(lambda: line(job_id=job["id"], ending="succeeded"))


def test_metrics_add_up_over_processes():
    with Server(processes=2, workers=1) as server:

        def total(name, **labels):
            with server.client() as covey:
                families = text_string_to_metric_families(covey.get("/metrics").text)
            samples = [
                s for family in families for s in family.samples if s.name == name
            ]
            return sum(s.value for s in samples if labels.items() <= s.labels.items())

        with server.client() as covey:
            model = steps.train(covey, steps.upload(covey))
        sent = 0

        def both_have_served():
            nonlocal sent
            for _ in range(10):  # Each new connection may go to either process.
                with server.client() as covey:
                    sent += bool(covey.predict(model, steps.ROWS))
            return total("covey_model_cache_models") == 2

        eventually(both_have_served)
        eventually(lambda: total("covey_requests_total", operation="predict") == sent)
        assert total("covey_jobs", status="succeeded") == 1
        assert total("covey_queue_length") == 0
        children = server.descendants()
        server.process.kill()
        eventually(lambda: all(map(steps.gone, children)), seconds=10)
