import signal
import socket
import sys

from benchmarks.harness import Server, free_port
from tests.support import steps
from tests.support.steps import ROWS, listed


def test_uvicorn_gives_a_whole_service_whose_models_outlive_it():
    uvicorn = (sys.executable, "-m", "uvicorn", "app.main:app")
    server = Server(workers=1)
    server.command = [*uvicorn, "--host=127.0.0.1", f"--port={server.port}"]
    with server, server.client() as covey:
        forest = {"type": "random_forest", "n_estimators": 5}
        steps.train(covey, steps.upload(covey), forest, name="churn")
        covey.call("PUT", "/v1/models/churn@1/aliases/production")

        def everything():
            lists = [listed(covey, things) for things in ("datasets", "jobs", "models")]
            return lists, covey.predict("churn", ROWS)

        before = everything()
        server.environment["COVEY_WORKERS"] = "0"
        server.restart(signal.SIGKILL)
        assert everything() == before


def test_a_wrong_setting_is_named_and_its_value_kept_quiet():
    for name, value in (("port", "hunter2"), ("database_url", "mysql://a:hunter2@b/c")):
        server = Server(environment={f"COVEY_{name.upper()}": value})
        refusal = server.run("migrate")
        server.close()
        assert refusal.returncode != 0
        assert f"COVEY_{name.upper()}" in refusal.stderr
        assert "hunter2" not in refusal.stderr
        assert "Traceback" not in refusal.stderr


def test_a_port_in_use_fails_the_start():
    with socket.create_server(("127.0.0.1", port := free_port())):
        server = Server(workers=0)
        refusal = server.run("serve", "--port", str(port))
        server.close()
    assert refusal.returncode != 0
    assert "in use" in refusal.stderr
    assert "Covey is at" not in refusal.stdout
