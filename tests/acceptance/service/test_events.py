"""The list of events, and webhooks from a real server."""

import signal

from benchmarks.harness import Server
from benchmarks.watching import eventually
from tests.support import steps
from tests.support.receivers import Receiver, hang
from tests.support.served import in_new_workspace
from tests.support.steps import listed, problem


def test_events_name_their_key_and_only_admins_see_those_of_keys(server, covey):
    key = steps.new_key(covey, "write", name="nightly")
    with server.client(key["key"]) as writer:
        model = steps.train(writer, steps.upload(writer), name="churn")
        [event] = listed(writer, "events")
        problem(writer.get("/v1/events?type=key.created"), 403)
    assert (event["key_name"], event["data"]["model_id"]) == ("nightly", model["id"])
    assert listed(covey, "events", model="churn") == [event]
    covey.call("DELETE", f"/v1/keys/{key['id']}")
    [revoked] = listed(covey, "events", type="key.revoked")
    assert (revoked["key_name"], revoked["data"]["name"]) == ("test", "nightly")
    assert key["key"] not in covey.get("/v1/events").text
    first = covey.call("GET", "/v1/events?limit=1")
    assert first["items"] == [revoked]
    assert listed(covey, "events", cursor=first["next_cursor"])[0] == event


def test_a_webhook_that_could_never_be_called_is_refused(covey):
    with Receiver() as receiver:
        url = receiver.url
        for body, said in [
            ({"url": url}, "COVEY_WEBHOOK_ALLOW"),
            ({"url": url.replace("http", "ftp")}, "https"),
            ({"url": url.replace("//", "//me:secret@")}, "password"),
            ({"url": url + "a" * 2_000}, "2,000"),
            ({"url": url, "types": []}, "types"),
            ({"url": url, "types": ["job.ended"]}, "job.succeeded"),
        ]:
            assert said in problem(covey.post("/v1/webhooks", json=body), 422)
    assert listed(covey, "webhooks") == []


def test_an_event_arrives_despite_a_kill_and_a_failure():
    with (
        Receiver(500, hang, 200) as receiver,
        Server(workers=0, webhook_allow="127.0.0.1", webhook_timeout_s=2) as server,
        server.client() as covey,
    ):
        request = {"body": {"url": receiver.url}, "headers": {"Idempotency-Key": "a"}}
        webhook = covey.call("POST", "/v1/webhooks", **request)
        assert covey.call("POST", "/v1/webhooks", **request) == webhook
        secret, path = webhook.pop("secret"), f"webhooks/{webhook['id']}"
        assert listed(covey, "webhooks") == [webhook]
        steps.new_key(covey, "read")
        eventually(lambda: len(receiver.requests) == 2)
        server.restart(signal.SIGKILL)
        [delivery] = eventually(
            lambda: listed(covey, f"{path}/deliveries", status="succeeded")
        )
        assert receiver.events(secret) == [listed(covey, "events")[0]] * 3
        assert (delivery["attempts"], delivery["last_status_code"]) == (3, 200)
        assert delivery["next_attempt_at"] is None
        with in_new_workspace(server) as stranger:
            problem(stranger.get(f"/v1/{path}/deliveries"), 404)
            problem(stranger.delete(f"/v1/{path}"), 404)
        covey.call("DELETE", f"/v1/{path}")
        problem(covey.get(f"/v1/{path}"), 404, "webhook_not_found")
