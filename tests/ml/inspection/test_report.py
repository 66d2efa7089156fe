"""A model's report."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from app.ml.inspection.report import build_report
from tests.support.tables import FOREST, SPECS, TASKS, shop, stored


def report_of(result):
    return build_report("id", result.model, result.summary.spec)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", SPECS)
def test_every_kind_of_model_has_a_report_that_agrees_with_its_metrics(name, task):
    result = stored(shop(task), SPECS[name])
    report, metrics = report_of(result), result.summary.metrics
    assert report.importances[0].column == "size"
    assert len(report.model_dump_json()) < 100_000
    if report.members:
        assert sum(member.weight for member in report.members) == pytest.approx(1)
    if report.error_curves:
        error = (
            metrics.rmse.value if task == "regression" else 1 - metrics.accuracy.value
        )
        # A curve sums in another order, so it may break ties otherwise.
        outputs = result.model.diagnostics.held_out.outputs
        is_tied = (
            np.isclose(outputs, outputs.max(axis=1, keepdims=True)).sum(axis=1) > 1
        )
        assert report.error_curves[0].out_of_sample[-1] == pytest.approx(
            error, abs=is_tied.mean() + 1e-9
        )


def test_the_curves_show_a_booster_overfitting():
    spec = {"type": "gradient_boosting", "n_estimators": 300, "learning_rate": 0.5}
    curve = report_of(stored(shop("binary"), spec)).error_curves[1]
    assert curve.training[-1] < 0.01
    assert curve.out_of_sample[-1] > 1.5 * min(curve.out_of_sample)


def test_the_confusion_matrix_is_scikit_learns():
    result = stored(shop("multiclass"), FOREST)
    held_out = result.model.diagnostics.held_out
    expected = confusion_matrix(held_out.targets, held_out.outputs.argmax(axis=1))
    assert report_of(result).confusion_matrix.counts == expected.tolist()
