"""Counts add up, and mean for a stored model what they always have."""

import hashlib
import io
import pickle
import tarfile
import zipfile

import joblib
import numpy as np
import pyarrow as pa
import pytest

from app.ml.monitoring.histograms import Histograms
from app.ml.monitoring.live_drift import judge
from app.ml.serialization.codec import unpack
from benchmarks.drift import drifted
from benchmarks.harness import ROOT
from tests.support.samples import trained
from tests.support.steps import TREE
from tests.support.texts import reviews

# Users' databases hold counts in this layout, so these must never change.
DIGESTS = {
    "0.1.0/data.zip": "09e7786e520436a8",
    "3e57743/stored.tar.xz": "d278a8ef326cd326",
    "format-2/stored.tar.xz": "f84b7f2bebe16cbe",
    "format-3/stored.tar.xz": "939423564d085591",
    "format-4/stored.tar.xz": "53b32555e41dbb99",
    "format-5/stored.tar.xz": "69daf74a2fe04685",
}


def stored_models(name):
    path = ROOT / "tests" / "releases" / name
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = {each: archive.read(each) for each in archive.namelist()}
    else:
        with tarfile.open(path) as archive:
            files = {
                m.name: archive.extractfile(m).read() for m in archive if m.isfile()
            }
    names = sorted(name for name in files if name.endswith("/model.joblib"))
    return [unpack(joblib.load(io.BytesIO(files[name]))) for name in names]


@pytest.mark.parametrize("name", DIGESTS)
def test_the_layout_of_a_released_model_s_counts_is_fixed(name):
    digest = hashlib.sha256()
    for model in stored_models(name):
        histograms, known = Histograms(model), model.diagnostics
        values = known.rows.values
        counts = histograms.count(
            values, known.texts, model.predict(values, known.texts)
        )
        assert not drifted(judge(histograms.baseline, counts))
        # Stored outputs, since the last bit of a new one depends on the processor.
        outputs = known.held_out.outputs if known.held_out else known.rows.targets
        outputs = np.resize(outputs, (len(values), model.output_count))
        digest.update(histograms.count(values, known.texts, outputs).astype("<i8"))
    assert digest.hexdigest()[:16] == DIGESTS[name]


@pytest.fixture(scope="module")
def model():
    return trained(reviews(), spec=TREE, validation={"infer": False}).model


def counted(model, columns, batches=1):
    read, histograms = model.reader.from_arrow(pa.table(columns)), Histograms(model)
    return sum(
        histograms.count(values, read.texts, model.predict(values, read.texts))
        for values in np.array_split(read.values, batches)
    )


def test_counts_add_up_however_rows_are_batched(model):
    columns = reviews(60, seed=1)
    assert (counted(model, columns) == counted(model, columns, batches=60)).all()


def test_a_baseline_is_small_and_judges_without_its_model(model):
    baseline, counts = Histograms(model).baseline, counted(model, reviews(seed=1))
    pickled = pickle.dumps(baseline)
    assert len(pickled) < 3_000
    assert judge(pickle.loads(pickled), counts) == judge(baseline, counts)


@pytest.mark.parametrize(
    ("change", "has_drifted"),
    [
        (lambda text: text, False),
        (lambda text: text.replace("parcel", "carton"), True),
        (lambda text: text[:20], True),
        (lambda text: "!" * len(text), True),
        (lambda text: None, True),
    ],
)
def test_a_large_batch_s_texts_are_judged_on_a_sample(model, change, has_drifted):
    columns = reviews(2_500, seed=1)
    texts = [text and change(text) for text in columns["review"]]
    counts = counted(model, columns | {"review": pa.array(texts, pa.string())})
    found = {
        each.name: each for each in judge(Histograms(model).baseline, counts).columns
    }
    assert (found["review"].drifted, found["age"].drifted) == (has_drifted, False)
    assert found["review"].missing_share == texts.count(None) / len(texts)
