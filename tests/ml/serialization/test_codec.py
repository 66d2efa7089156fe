"""The stored form of models, and the fixtures that hold each format to its word."""

import io
import re
import tarfile
from pathlib import Path

import joblib
import pytest

from app.errors import CoveyError
from app.ml.serialization import codec, upgrades
from tests.support.samples import table_for, trained

RELEASES = Path(__file__).parents[2] / "releases"


def stored_models():
    for archive in RELEASES.glob("*/stored.tar.xz"):
        with tarfile.open(archive) as files:
            for member in files:
                if member.name.endswith("/model.joblib"):
                    yield joblib.load(io.BytesIO(files.extractfile(member).read()))


def test_fixtures_hold_every_format_and_every_kind_of_node_of_the_latest():
    models = list(stored_models())
    assert {model["format"] for model in models} == set(range(1, codec.FORMAT + 1))
    assert len(upgrades._STEPS) == codec.FORMAT - 1
    latest = [model["index"] for model in models if model["format"] == codec.FORMAT]
    assert set(re.findall(r"'is': '(\w+)'", repr(latest))) >= set(codec._node_types())


def test_cut_points_that_members_share_are_stored_once():
    spec = {"type": "bagging", "estimator": {"type": "linear"}}
    model = codec.unpack(codec.pack(trained(table_for("binary"), spec=spec).model))
    owners = [model, *model.plan.members]
    assert len({owner.pipeline.binning.cuts.ctypes.data for owner in owners}) == 1


def test_a_later_format_is_refused_with_the_way_out():
    with pytest.raises(CoveyError, match="Upgrade Covey"):
        codec.unpack({"format": codec.FORMAT + 1})
