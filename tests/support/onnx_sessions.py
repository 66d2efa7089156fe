"""Runs ONNX files as docs/serving.md tells users to, and compares them with Covey."""

import io

import numpy as np
import onnx
import onnxruntime

from app.ml.export.onnx_file import write_onnx
from tests.support.samples import scores

TREE = {"type": "tree", "max_depth": 4}
LINEAR = {"type": "linear"}
FOREST = {"type": "random_forest", "n_estimators": 10}
BOOSTER = {"type": "gradient_boosting", "n_estimators": 15}
KNN = {"type": "knn"}


def session_of(content):
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content)


def exported(model):
    file = io.BytesIO()
    write_onnx(model, file, {})
    return session_of(file.getvalue())


def feeds_of(model, values):
    """Raw columns for a matrix in the reader's form."""
    feeds = {}
    for field, column in zip(model.fields, values.T, strict=True):
        if field.type == "category":
            texts = np.array([*field.categories, "", "never seen"], object)
            column = texts[np.nan_to_num(column, nan=-2).astype(int)]
        feeds[field.name] = column
    return feeds


def disturbed(model, values, seed=0):
    """The rows, then copies with gaps, unseen categories and values on the cuts."""
    rng, changed = np.random.default_rng(seed), values.copy()
    for j, field in enumerate(model.fields):
        cuts, rows = model.pipeline.binning.cuts_of(j), rng.random(len(values))
        if field.type == "category":
            changed[rows < 0.2, j] = -1
        elif len(cuts) and field.type != "boolean":
            near = np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf)
            changed[rows < 0.6, j] = rng.choice(np.ravel(near), (rows < 0.6).sum())
        changed[rows > 0.9, j] = np.nan
    return np.vstack([values, changed])


def assert_agrees_on(model, columns):
    """For named columns, as a user would feed them."""
    feeds = {
        field.name: np.array([cell or "" for cell in columns[field.name]], object)
        if field.holds_strings
        else np.array(columns[field.name], float)
        for field in model.fields
    }
    _assert_same(model, exported(model).run(None, feeds), scores(model, columns))


def assert_agrees(model, values):
    answers = exported(model).run(None, feeds_of(model, values))
    _assert_same(model, answers, model.predict(values))


def _assert_same(model, answers, outputs):
    if model.classes is None:
        np.testing.assert_allclose(answers[0], outputs[:, 0], rtol=1e-9, atol=1e-9)
        if model.quantiles:
            expected = model.quantile_values(outputs)
            np.testing.assert_allclose(answers[1], expected, rtol=1e-9, atol=1e-9)
    else:
        np.testing.assert_allclose(answers[1], outputs, rtol=0, atol=1e-9)
        assert answers[0].tolist() == model.decide(outputs)
