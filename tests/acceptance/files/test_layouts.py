"""Finding the table in a text file, on upload and on predict."""

import numpy as np
import pandas as pd
import pytest

from tests.support.onnx_sessions import session_of
from tests.support.steps import UNVALIDATED, problem

TREE = {"type": "tree"}


def send(covey, model, text):
    headers = {"Content-Type": "text/csv"}
    route = f"/v1/models/{model['id']}/predict"
    return covey.post(route, content=text, headers=headers)


def lines(make, count=40):
    return "".join(f"{make(n)}\n" for n in range(count))


def quoted_cell(n):
    return {1: '"open', 21: 'shut"'}.get(n, f"w{n % 4}")


GENERATED = ["column_1", "column_2", "column_3"]
FILES = {
    "stray quotes": (
        "n\tnote\ty\n" + lines(lambda n: f"{n}\t{quoted_cell(n)}\tk{n % 2}"),
        ["n", "note", "y"],
    ),
    "words without a header": (
        lines(lambda n: f"{['red', 'blue'][n % 2]},small,{['yes', 'no'][n % 2]}"),
        GENERATED,
    ),
    "numbers without a header": (
        lines(lambda n: f"{3.6216 + n % 2},{8.6661 - n},{n % 2}"),
        GENERATED,
    ),
    "spaces": (
        "len wid kind\n" + lines(lambda n: f"{n}.5 {n % 2} k{n % 2}"),
        ["len", "wid", "kind"],
    ),
    "lined up": (
        "  len   wid  kind\n" + lines(lambda n: f"{n:>3}.5 {n * 7:>5} {n % 2:>5}"),
        ["len", "wid", "kind"],
    ),
    "group labels": (
        "Class,,Place,,\nKind,Cover,Town,2001,2002\n"
        + lines(lambda n: f"k{n % 2},c{n % 3},t{n % 5},{n * 70},{n % 2}"),
        ["Kind", "Cover", "Town", "2001", "2002"],
    ),
    "groups that tell names apart": (
        "a,a,b\nx,y,x\n" + lines(lambda n: f"{n % 2},{n},{n % 2}"),
        ["a x", "y", "b x"],
    ),
    "units": (
        "len,mass,y\nm,kg,\n" + lines(lambda n: f"{n % 2}.5,{n},k{n % 2}"),
        ["len", "mass", "y"],
    ),
    "row names": (
        '"len" "kind"\n' + lines(lambda n: f'"{n + 1}" {n}.5 "k{n % 2}"'),
        ["column_1", "len", "kind"],
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_row_is_read_trained_on_and_scored(covey, name):
    text, names = FILES[name]
    dataset = covey.upload(text)
    assert [column["name"] for column in dataset["columns"]] == names
    truth = [row[names[-1]] for row in covey.rows(dataset)]
    model = covey.train(dataset, names[-1], TREE, **UNVALIDATED)
    assert len(truth) == 40
    assert send(covey, model, text).json()["predictions"] == truth
    body = {"type": "evaluation", "dataset_id": covey.upload(text)["id"]}
    job = covey.call("POST", f"/v1/models/{model['id']}/analyses", body)
    assert covey.finish(job)["result"]["rows"] == 40


@pytest.mark.parametrize("label", ["Total,k", "k,Total"])
def test_totals_are_refused_wherever_their_label_stands(covey, label):
    table = "kind,town,a,b\n" + lines(lambda n: f"k,t{n % 3},{n + 1},30", 30)
    text = f"{table}{label},465,900\n"
    response = covey.post("/v1/datasets", files={"file": ("t.csv", text)})
    assert "Line 32" in problem(response, 422, "totals_row")
    model = covey.train(covey.upload(table), "a", TREE, **UNVALIDATED)
    assert "Line 32" in problem(send(covey, model, text), 422, "totals_row")


def test_a_level_named_total_is_scored_in_the_last_row_too(covey):
    firms = ["Shell", "Total", "BP"]
    text = "firm,x,y\n" + lines(lambda n: f"{firms[n % 3]},{n % 7},{firms[n % 3]}s")
    model = covey.train(covey.upload(text), "y", TREE, **UNVALIDATED)
    answer = send(covey, model, "firm,x\nShell,4\nBP,5\nTotal,3\n").json()
    assert answer["predictions"] == ["Shells", "BPs", "Totals"]


@pytest.mark.parametrize("way", ["sorted", "joined", "filtered", "named", "no header"])
def test_a_data_frames_index_is_no_feature(covey, way):
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["a", "b"])
    frame["y"] = ["no"] * 150 + ["yes"] * 150
    frame.index = {
        "joined": [*range(200), *range(100)],
        "filtered": range(5, 905, 3),
        "named": [f"r{n}" for n in range(300)],
    }.get(way, frame.index)
    has_header = way != "no header"
    dataset = covey.upload(frame.to_csv(header=has_header))
    _, *features, target = [column["name"] for column in dataset["columns"]]
    model = covey.train(dataset, target, TREE)
    assert model["features"] == features
    assert model["metrics"]["accuracy"]["value"] < 0.62
    assert {w["column"]: w["code"] for w in model["warnings"]}["column_1"] == (
        "identifier_column"
    )
    new = frame[["a", "b"]].to_csv(index=False, header=has_header)
    assert len(send(covey, model, new).json()["predictions"]) == 300


def test_columns_with_numbered_names_are_features(covey):
    text = "_c0,_c1,y\n" + lines(lambda n: f"{18 + n},{n % 3},k{n // 20}")
    model = covey.train(covey.upload(text), "y", TREE, **UNVALIDATED)
    assert model["features"] == ["_c0", "_c1"]


def test_a_row_sent_for_scoring_is_never_guessed_away(covey):
    text = "k,a,b,y\n" + lines(lambda n: f"k{n % 3},{n},{n % 7},{n}") + "Total,1,1,1\n"
    model = covey.train(covey.upload(text, skip_footer=1), "y", TREE, **UNVALIDATED)
    answer = send(covey, model, "k,a,b\nk1,1,1\nk1,2,2\nk2,3,3\nk0,6,6\n").json()
    assert len(answer["predictions"]) == 4
    assert "line 2" in problem(send(covey, model, "k,a,b\nq,TBD,pending\nz,1,2\n"), 422)


def test_a_note_beside_the_table_is_no_feature(covey):
    text = "x,y,,\n" + lines(lambda n: f"{n},{n * 2.5},,{'check this' * (n == 3)}")
    model = covey.train(covey.upload(text), "y", TREE, **UNVALIDATED)
    assert (model["features"], model["warnings"][0]["column"]) == (["x"], "column_4")


def test_rs_bare_na_is_missing_and_a_quoted_one_is_a_word(covey):
    cells = [('"NA"', '"F"'), ('"EU"', '"M"'), ("NA", '"M"'), ('"EU"', "NA")]
    text = '"area","sex"\n' + lines(lambda n: ",".join(cells[n % 4]))
    dataset = covey.upload(text)
    assert [row["area"] for row in covey.rows(dataset, 3)] == ["NA", "EU", None]
    model = covey.train(dataset, "sex", TREE, **UNVALIDATED)
    assert model["classes"] == ["F", "M"]
    assert send(covey, model, '"area"\n"NA"\nNA\n').json()["predictions"] == ["F", "M"]


def test_an_onnx_file_reads_case_and_gaps_as_the_server_does(covey):
    plans = {'"pro"': 20, '"basic"': 5, '"Pro"': 20, "NA": 30}
    rows = [*plans.items(), *list(plans.items())[:2]] * 9
    text = '"plan","y"\n' + "".join(f"{plan},{y}.5\n" for plan, y in rows)
    model = covey.train(covey.upload(text), "y", TREE, **UNVALIDATED)
    asked = ["pro", "Pro", "PRO", "NA", "Basic"]
    served = covey.predict(model, [{"plan": plan} for plan in asked])["predictions"]
    file = covey.get(f"/v1/models/{model['id']}/export", params={"format": "onnx"})
    outputs = session_of(file.content).run(None, {"plan": np.array(asked, object)})
    assert outputs[0].ravel().tolist() == served == [20.5, 20.5, 20.5, 30.5, 5.5]


def test_one_refusal_names_damaged_characters_and_ragged_rows(covey):
    rows = [b"town,n", *("Köln,%d".encode() % n for n in range(40))]
    rows[5], rows[17], rows[30] = b"K\xc3ln,4", b"Oslo,1,2", b"K\xb6ln,5"
    files = {"file": ("t.csv", b"\n".join(rows))}
    detail = problem(covey.post("/v1/datasets", files=files), 422)
    assert [line for line in (6, 18, 31) if f"Line {line} " not in detail] == []
