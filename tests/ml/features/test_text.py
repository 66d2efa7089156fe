"""Every spec type learns from words, honestly, and exports what it learnt."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

from app.ml.features.vocabulary import Vocabulary
from app.ml.kernels.sparse_linear import MODELS, descend
from tests.support.onnx_sessions import assert_agrees_on
from tests.support.samples import predicted, scores, trained
from tests.support.specs import SPECS
from tests.support.tables import stored
from tests.support.texts import LANGUAGES, reviews, salaries

BOOSTER = {"type": "gradient_boosting", "n_estimators": 40}
FOREST = {"type": "random_forest", "n_estimators": 80}
ODD_TEXTS = [
    None,
    "a",
    "!!!",
    "  LOVELY,quick;sturdy  ",
    "never seen ☃ words 你好",
    "awful\nbroken\tlate " * 300,
    "x" * 70,
]


def auc_on(model, columns):
    return roc_auc_score(columns["y"], scores(model, columns)[:, 1])


@pytest.mark.parametrize("name", SPECS)
def test_every_spec_type_learns_from_words_and_exports_them(name):
    spec = SPECS[name] | ({"max_features": 1.0} if name == "bagging" else {})
    result = stored(reviews(300), spec, validation={"method": "holdout"})
    new = reviews(200, seed=1)
    assert result.summary.features == ["review", "age"]
    assert auc_on(result.model, new) > 0.85
    new["review"][: len(ODD_TEXTS)] = ODD_TEXTS
    assert_agrees_on(result.model, new)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_any_script_is_learnt_from(language, task):
    model = stored(reviews(400, 0, language, task), BOOSTER).model
    new = reviews(300, 1, language, task)
    outputs = scores(model, new)
    assert model.fields[0].type == "text"
    if task == "regression":
        assert r2_score(new["y"], outputs[:, 0]) > 0.75
    else:
        assert np.mean(outputs.argmax(axis=1) == new["y"]) > 0.8
    assert_agrees_on(model, new)


def test_a_meta_model_reads_the_texts_that_are_passed_through():
    blind = {"type": "tree", "max_depth": 1, "min_samples_leaf": 1000}
    spec = {"type": "stacking", "estimators": [blind], "passthrough": True, "cv": 2}
    model, new = stored(reviews(), spec).model, reviews(seed=1)
    assert auc_on(model, new) > 0.95
    assert_agrees_on(model, new)


def test_case_width_punctuation_and_neighbours_change_nothing():
    model = stored(reviews(), {"type": "linear"}).model
    same = ["lovely quick parcel", "LOVELY Quick parcel", "lovely-quick,parcel"]
    rows = [{"review": text, "age": 0} for text in same + ["awful late parcel"] * 20]
    together = predicted(model, rows)
    assert together[0, 1] == together[1, 1] == together[2, 1] > together[3, 1]
    np.testing.assert_array_equal(predicted(model, rows[:1]), together[:1])


def test_a_title_is_both_a_category_and_words():
    result = stored(
        salaries(["Junior", "Senior", "Chief"]), BOOSTER | {"n_estimators": 80}
    )
    (field,) = result.model.fields
    assert (field.type, len(field.categories), field.reads_words) == (
        "category",
        24,
        True,
    )
    new = salaries(["Acting Chief"], 100, seed=1)
    assert (
        np.abs(scores(result.model, new)[:, 0] - new["y"]).mean() < 10
    )  # 27 as unknown
    (warning,) = result.model.reader.from_records([{"title": new["title"][0]}]).warnings
    assert "by their words" in warning.message
    assert_agrees_on(result.model, new)


@pytest.mark.parametrize("name", ["linear", "mlp", "knn"])
@pytest.mark.parametrize(
    "title", [None, "無", "Chief Tax Officer " * 9 + "Parks Fire Water"]
)
def test_an_odd_value_of_a_useless_text_moves_a_prediction_little(name, title):
    titles = {"title": salaries(["Junior", "Senior", "Chief"], 600, seed=5)["title"]}
    model = trained(reviews(task="regression") | titles, spec={"type": name}).model
    row = {"review": "the parcel was lovely it was the quick a the it", "age": 0}
    usual, odd = predicted(
        model, [row | {"title": t} for t in ("Chief Tax Officer", title)]
    )
    assert odd == pytest.approx(usual, abs=0.3)  # The targets run from 0 to 2.


@pytest.mark.parametrize(
    "spec", [FOREST, BOOSTER, {"type": "stacking", "estimators": [FOREST], "cv": 3}]
)
@pytest.mark.parametrize("distinct", [150, 900])
def test_words_that_are_noise_score_as_noise(spec, distinct):
    rng = np.random.default_rng(0)
    pool = [
        " ".join(f"w{n}" for n in rng.integers(500, size=7)) for _ in range(distinct)
    ]
    columns = {"note": rng.choice(pool, 900), "y": rng.normal(size=900)}
    summary = trained(columns, spec=spec).summary
    assert summary.validation.method == "kfold"
    assert summary.metrics.r2.value < 0.02


def test_out_of_bag_validation_gives_way_to_folds_and_says_so():
    summary = trained(reviews(), spec=FOREST, validation={"method": "oob"}).summary
    assert summary.validation.method == "kfold"
    assert [warning.code for warning in summary.warnings] == ["no_out_of_bag"]


def test_a_table_that_does_not_fit_in_memory_is_read_as_words_too():
    spec = FOREST | {"n_estimators": 4, "max_samples": 200, "max_depth": 4}
    result = trained(reviews(8000), memory=8 * 2**20, spec=spec)
    real = auc_on(result.model, reviews(seed=1))
    assert real > 0.9
    assert result.summary.metrics.roc_auc.value == pytest.approx(real, abs=0.05)


@pytest.mark.slow
def test_each_of_many_classes_keeps_its_rare_keywords():
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijk"), 7)) for _ in range(1200)])

    def messages(rows):
        labels = rng.integers(60, size=rows)
        keywords = words[900 + 5 * labels + rng.integers(5, size=rows)]
        others = rng.choice(words[:900], (rows, 8))
        texts = [" ".join([*o, k]) for o, k in zip(others, keywords, strict=True)]
        return {"message": texts, "y": [f"c{n:02}" for n in labels]}

    options = {"validation": {"method": "none"}}
    model, new = (
        stored(messages(4000), {"type": "linear"}, **options).model,
        messages(500),
    )
    assert np.mean(np.array(model.decide(scores(model, new))) == new["y"]) > 0.98
    assert_agrees_on(model, new)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_text_that_gives_the_target_away_is_warned_of(task):
    columns = reviews(task=task)
    options = {"spec": {"type": "tree"}, "task": "classification"}
    assert not trained(columns, **options).summary.warnings
    endings = ["stayed", "CHURNED", "paused"]
    texts = zip(reviews(seed=1)["review"], columns["y"], strict=True)
    columns["review"] = [f"{text} {endings[label]}" for text, label in texts]
    (warning,) = trained(columns, **options).summary.warnings
    assert (warning.code, warning.column) == ("target_leak", "review")


def plain_terms(text):
    """A slow twin of the kernel, for texts of letters, Han and punctuation."""
    text = unicodedata.normalize("NFKC", text).lower()
    words = re.findall(r"[a-zé]+|[你好!]", text)
    padded = f" {re.sub(r'[^a-zé你好!]', ' ', text)} "
    grams = {
        ("gram", padded[i : i + n]) for n in (3, 4) for i in range(len(padded) - n + 1)
    }
    return {*words, *pairwise(words), *grams}


def test_texts_share_as_many_hashes_as_they_share_terms():
    rng = np.random.default_rng(0)
    letters = [*"abABéÉ你好! ,", "\uff41"]
    texts = ["".join(rng.choice(letters, rng.integers(30))) for _ in range(60)]
    vocabulary = Vocabulary.fit(0, texts, np.ones(60, int), 1)
    owners, hashes = vocabulary.all_hashed(texts)
    found = [set(hashes[owners == n]) for n in range(60)]
    wanted = [plain_terms(text) for text in texts]
    shared = ([[len(a & b) for a in each] for b in each] for each in (found, wanted))
    np.testing.assert_array_equal(*shared)


def test_coordinate_descent_reaches_ridge_regression_on_each_models_rows():
    rng = np.random.default_rng(0)
    matrix = sparse.random_array(
        (200, 50), density=0.1, rng=rng, dtype=np.float32
    ).tocsr()
    targets, costs = rng.normal(size=200), rng.uniform(0.2, 1, 200)
    is_used = (rng.random((200, MODELS)) < 0.8).astype(np.float32)
    duals, weights = np.zeros_like(is_used), np.zeros((50, MODELS), np.float32)
    arrays = (matrix.indptr.astype(np.int64), matrix.indices, matrix.data)
    for _ in range(100):
        order = rng.permutation(200)
        descend(*arrays, order, targets, np.zeros(200), costs, is_used, duals, weights)
    for own, used in zip(weights.T, is_used.T, strict=True):
        ridge = Ridge(fit_intercept=False).fit(matrix.toarray(), targets, costs * used)
        np.testing.assert_allclose(own, ridge.coef_, atol=1e-4)
