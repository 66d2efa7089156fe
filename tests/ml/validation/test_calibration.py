"""Thresholds."""

from tests.support.samples import scores, table_for, trained


def test_a_tuned_threshold_makes_the_labels_and_helps_its_metric():
    columns = table_for("regression", 3000)
    columns["y"] = columns["y"] > 2.5
    usual, tuned = (
        trained(columns, spec={"type": "linear"}, threshold=threshold)
        for threshold in (None, "balanced_accuracy")
    )
    assert tuned.summary.threshold == tuned.model.threshold < 0.3
    shares = scores(tuned.model, columns)
    assert (
        tuned.model.decide(shares) == (shares[:, 1] >= tuned.model.threshold).tolist()
    )
    gain = [result.summary.metrics.balanced_accuracy for result in (usual, tuned)]
    assert gain[1].low > gain[0].high
