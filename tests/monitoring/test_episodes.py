from datetime import UTC, datetime, timedelta

from app.ml.monitoring.drift_schema import LiveColumnDrift, LiveDrift, PredictionDrift
from app.monitoring.episodes import AlertState, Window

START = datetime(2027, 1, 1, tzinfo=UTC)


def window(rows, *drifted):
    columns = [
        LiveColumnDrift.model_construct(name=name, drift=1.0, drifted=True)
        for name in drifted
    ]
    calm = PredictionDrift.model_construct(drift=0.0, drifted=False)
    return Window(rows, LiveDrift.model_construct(columns=columns, prediction=calm))


def check(state, *drifted, minutes=0, rows=1000):
    time = START + timedelta(minutes=minutes)
    return state.check_drift(rows, rows, lambda _: window(rows, *drifted), time)


def test_too_few_rows_raise_nothing():
    assert check(AlertState(), "age", rows=499) is None
    assert check(AlertState(), "age", rows=500).drifted_columns == ["age"]


def test_a_column_that_breaks_much_later_is_news():
    state = AlertState()
    assert check(state, "age")
    assert not check(state, "age", "plan", minutes=5)
    assert not check(state, "age", "plan", minutes=500)
    assert check(state, "age", "plan", "fee", minutes=501)


def test_on_a_busy_model_a_calm_spell_does_not_end_the_episode():
    state, asked = AlertState(), []
    assert check(state, "age")

    def calm_only_lately(rows):
        asked.append(rows)
        return window(rows, *["age"] * (rows > 100_000))

    assert not state.check_drift(5_000, 1_000_000, calm_only_lately, START)
    assert asked == [10_000, 250_000]
    assert not check(state, "age")


def test_a_steady_shift_at_the_alarms_edge_is_one_episode():
    state, events = AlertState(), 0
    for drift in (0.12, 0.08, 0.11, 0.05, 0.13, 0.01, 0.12):
        seen = window(1000, "age")
        seen.drift.columns[0].drift, seen.drift.columns[0].drifted = drift, drift > 0.1
        events += bool(state.check_drift(1000, 1000, lambda _, seen=seen: seen, START))
        assert events == 1 or drift == 0.12
    assert events == 2
