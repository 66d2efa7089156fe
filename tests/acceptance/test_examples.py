"""Every example, and the README's first screen, run as a reader would run them."""

import json
import os
import re
import subprocess
import sys
import sysconfig

import pytest

from benchmarks.harness import ROOT, free_port
from tests.support.machine import program

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run(covey, tmp_path):
    """Runs a command in a folder that has the workspace's key where Covey puts it."""
    program("curl")
    key = covey.headers["Authorization"].removeprefix("Bearer ")
    (tmp_path / ".covey").mkdir()
    (tmp_path / ".covey" / "api-key").write_text(f"{key}\n")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    own = {"COVEY_URL": str(covey.base_url), "COVEY_API_KEY": key, "no_proxy": "*"}
    # As after `. .venv/bin/activate`, with this checkout's client.
    own["PATH"] = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    own["PYTHONPATH"] = str(ROOT / "client")

    def run(*command, fails=False, **variables):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | own | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


def readme_block(word):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    return next(block for block in blocks if word in block)


def test_the_readme_s_python_and_shell_find_the_local_server(run, covey, tmp_path):
    local = {"COVEY_URL": "", "COVEY_API_KEY": "", "COVEY_DATA_DIR": ""}
    local["COVEY_PORT"] = str(covey.base_url.port)
    code = re.sub(r'(?<="time_budget_s": )\d+', "1", readme_block("Client()"))
    printed = run("python", "-c", code, **local)
    assert re.search(r"'value': 0\.[89].*probability_yes\n997 ", printed, re.S)
    assert covey.call("GET", "/v1/models/churn")["version"] == 1

    printed = run("bash", "-ec", readme_block("covey train"), **local)
    assert printed == "churn@2\nchurn@2\n"
    assert len((tmp_path / "scored.csv").read_text().splitlines()) == 1001
    assert covey.call("GET", "/v1/models/churn")["version"] == 2


def test_the_readme_s_curl_reaches_a_prediction(run, covey):
    lines = readme_block("curl")
    assert re.findall(r"http://[\d.:]+", lines) == ["http://127.0.0.1:8000"]
    lines = lines.replace("http://127.0.0.1:8000", str(covey.base_url))
    status, metrics, answer = run("bash", "-ec", lines).splitlines()
    assert status == "succeeded"
    assert "roc_auc" in metrics
    assert json.loads(answer)["predictions"] == ["yes"]


@pytest.mark.parametrize(
    "command", [["examples/quickstart.sh"], ["python", "examples/quickstart.py"]]
)
def test_a_quickstart_finds_the_key_and_prints_metrics_and_a_prediction(
    run, covey, command
):
    output = run(*command, COVEY_API_KEY="")
    model = covey.call("GET", "/v1/models/churn@1")
    assert model["spec"]["type"] == "stacking"
    assert model["metrics"]["roc_auc"]["low"] > 0.85
    assert re.search(f"accuracy +{model['metrics']['accuracy']['value']:.3f}", output)
    assert "Prediction: yes" in output


def test_the_curl_quickstart_says_why_it_cannot_start(run):
    script, nobody = "examples/quickstart.sh", f"http://127.0.0.1:{free_port()}"
    assert "make run" in run(script, fails=True, COVEY_URL=nobody)
    assert "invalid_key" in run(script, fails=True, COVEY_API_KEY="wrong")


def test_the_example_table_is_what_its_script_makes():
    made = subprocess.check_output([sys.executable, EXAMPLES / "customers.py"])
    assert made == (EXAMPLES / "customers.csv").read_bytes()


def test_each_textbook_ensemble_beats_its_single_learner(run):
    printed = run("python", "examples/textbook.py")
    rows = [line.split() for line in printed.splitlines()[1:]]
    accuracy = {row[0]: float(row[1]) for row in rows}
    assert accuracy["bagging"] > accuracy["tree"]
    assert accuracy["adaboost"] > accuracy["stump"]
    assert min(accuracy["gradient_boosting"], accuracy["stacking"]) > accuracy["tree"]


def test_a_monthly_retrain_is_promoted_only_if_it_is_better(run, covey, tmp_path):
    first = covey.upload(EXAMPLES / "customers.csv")
    covey.train(first, "churned", {"type": "gradient_boosting"}, name="churn")
    months = {"march": ("2000", "3"), "april": ("1000", "4"), "few": ("60", "5")}
    for name, arguments in months.items():
        (tmp_path / f"{name}.csv").write_text(run("examples/customers.py", *arguments))

    monthly = ("python", "examples/monthly.py", "churn")
    assert "Promoted churn@2" in run(*monthly, "march.csv", "april.csv")
    assert "Kept churn@2" in run(*monthly, "few.csv", "april.csv")
    assert covey.call("GET", "/v1/models/churn")["version"] == 2
    assert covey.call("GET", "/v1/models/churn@latest")["version"] == 3
