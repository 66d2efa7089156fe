"""What real programs write gives the same dataset, model and predictions."""

import json

import pytest

from tests.support import programs
from tests.support.programs import ROWS

pytestmark = pytest.mark.slow

RECORDS = json.loads(json.dumps(ROWS, default=lambda value: value.isoformat()))
STORED = [
    row | {"day": f"{row['day']}T00:00:00Z", "seen": f"{row['seen']}Z"}
    for row in RECORDS
]
FEATURES = list(ROWS[0])[:-1]


def check(covey, folder):
    tree, settings = {"type": "tree"}, {"validation": {"method": "none"}}
    clean = covey.upload(json.dumps(RECORDS), "clean.json")
    model = covey.train(clean, "label", tree, **settings)
    expected = covey.predict(model, RECORDS)
    assert model["features"] == FEATURES
    paths = sorted(folder.iterdir())
    assert len(paths) >= 3
    for path in paths:
        dataset = covey.upload(path)
        rows = [{name: row[name] for name in ROWS[0]} for row in covey.rows(dataset)]
        assert rows == STORED, path.name
        own = covey.train(dataset, "label", tree, **settings)
        assert own["features"] == FEATURES, path.name
        for each in (model, own):
            answer = covey.post(
                f"/v1/models/{each['id']}/predict",
                content=path.read_bytes(),
                headers={"Content-Type": "application/octet-stream"},
            ).json()
            assert answer.get("probabilities") == expected["probabilities"], answer
            assert "unseen_category" not in str(answer["warnings"]), path.name


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.mark.parametrize(
    "writer",
    ["pandas", "polars", "duck", "r", "spark", "sqlite", "mariadb", "libreoffice"],
)
def test_a_programs_files_are_read_with_no_options(covey, folder, writer):
    getattr(programs, writer)(folder)
    check(covey, folder)


def test_postgres_exports_are_read_with_no_options(covey, folder, postgres):
    programs.postgres(folder, postgres.new_database())
    check(covey, folder)
