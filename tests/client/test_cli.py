"""The commands, as cron and pipes run them."""

import io
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pandas as pd
import pytest

from benchmarks.harness import ROOT, free_port
from tests.client.parts import CUSTOMERS, ENDLESS, TREE, WITH_SERVER

pytestmark = WITH_SERVER


@pytest.fixture
def start(server, key, tmp_path):
    """With no terminal, an ASCII locale, and no variable but the local server's."""
    (tmp_path / "api-key").write_text(f"{key}\n")
    bare = {"COVEY_DATA_DIR": tmp_path, "COVEY_PORT": str(server.port), "LC_ALL": "C"}
    bare |= {"PYTHONPATH": ROOT / "client", "PYTHONUTF8": "0"}

    def start(*arguments, stdout=PIPE, stderr=PIPE, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "covey", *arguments],
            cwd=tmp_path,
            env=bare | variables,
            stdin=PIPE,
            stdout=stdout,
            stderr=stderr,
        )

    return start


@pytest.fixture
def run(start):
    def run(*arguments, input=None, status=0, **variables):
        process = start(*arguments, **variables)
        out, errors = process.communicate(input)
        assert process.returncode == status, errors
        assert b"Traceback" not in errors
        return out.decode(), errors.decode()

    return run


def read_terminal(terminal, until=None):
    shown = b""
    with suppress(OSError):  # Once the other end has closed.
        while not (until and until in shown) and (more := os.read(terminal, 2**16)):
            shown += more
    return shown.decode()


def test_a_pipeline_trains_promotes_scores_and_lists(run, covey, customers, tmp_path):
    labels = {"yes": "=Née", "no": "no"}
    table = customers.assign(churned=customers.churned.map(labels), id="007")
    text = table.to_csv(index=False, sep=";", decimal=",").encode("cp1252")
    (tmp_path / "spec.json").write_text(json.dumps(TREE), "utf-8-sig")
    train = [
        "train",
        "-",
        "--target",
        "churned",
        "--name",
        "née",
        "--spec",
        "spec.json",
    ]
    out, said = run(*train, "--set", "validation.folds=3", input=text)
    assert out == "née@1\n"
    assert "accuracy 0.8" in said
    model = covey.model("née@1")
    assert (model.spec["max_depth"], model.validation["folds"]) == (4, 3)
    assert run("promote", "née@latest") == ("née@1\n", "")

    out, imports = run("predict", "née", input=text, PYTHONPROFILEIMPORTTIME="1")
    assert not {"app", "pandas", "pyarrow", "numpy", "tqdm"} & set(imports.split())
    scored = pd.read_csv(io.StringIO(out))
    assert scored.prediction.equals(
        model.predict(table).prediction.replace("=Née", "'=Née")
    )

    table[:3].drop(columns="churned").to_excel(tmp_path / "new.xlsx", index=False)
    kept = ["new.xlsx", "--keep", "id", "--interval", "0.9", "-o", "out.csv"]
    assert run("predict", "née", *kept) == ("", "")
    header, *lines = (tmp_path / "out.csv").read_text().splitlines()
    assert header.startswith("id,prediction,probability_=Née,probability_no,in_set_")
    assert [line[:4] for line in lines] == ["007,"] * 3

    [line] = run("models", "--alias", "production")[0].splitlines()
    assert line.split("\t")[2:6] == ["née@1", "production", "churned", "tree"]
    assert json.loads(run("jobs", "--kind=train", "--json")[0])["model_id"] == model.id
    assert run("events", "--type=alias.moved", "--limit=1")[0].count("\n") == 1


def test_each_failure_has_its_exit_code_and_prints_no_data(run, start, churn):
    nobody = f"http://127.0.0.1:{free_port()}"
    for arguments, variables, status, words in [
        (["predict", "churn", "-"], {}, 1, "lacks the feature 'months'"),
        (["predict", "churn", "none.csv"], {}, 1, "none.csv: No such file"),
        (["train", "-", "--spec", "{oops"], {}, 2, "not JSON"),
        (["models", "--url", nobody], {}, 3, "Covey is not at"),
        (["models"], {"COVEY_API_KEY": "wrong"}, 4, "key"),
    ]:
        out, said = run(
            *arguments, input=b"plan,a\npro,1\n", status=status, **variables
        )
        assert (out, words in said) == ("", True), said

    with start("predict", "churn", CUSTOMERS) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.filterwarnings("ignore::covey.CoveyWarning")
def test_a_terminal_sees_progress_and_obeys_no_text(start, run, covey):
    covey.upload(CUSTOMERS, "=1+1 \u202eevil")
    assert "\t'=1+1 \\u202eevil\t" in run("datasets")[0]
    terminal, its_end = pty.openpty()
    covey.train(
        [{"x": x, "y": "\x1b[2Ja" if x % 2 else "b"} for x in [0, 1] * 20],
        "y",
        name="escape",
        spec=TREE,
    )
    start("predict", "escape@1", stdout=its_end).communicate(b"x\n1\n")
    assert "\n\\x1b[2Ja," in read_terminal(terminal, until=b"\n\\x1b[2Ja,")

    train = ["train", CUSTOMERS, "--target=churned", "--spec", json.dumps(ENDLESS)]
    with start(*train, stderr=its_end) as process:
        os.close(its_end)
        assert "%|" in read_terminal(terminal, until=b"Train: ")
        process.send_signal(signal.SIGINT)
        said = read_terminal(terminal)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    os.close(terminal)
    [job] = covey.jobs(status="cancelled")
    assert f"covey: Interrupted. The job {job.id} is cancelled." in said
