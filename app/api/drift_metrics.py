"""Each version's latest drift and alerts, as Prometheus gauges."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.db.monitors import ModelLabel
from app.monitoring.episodes import AlertState

_LABELS = ["workspace", "model", "version"]


def render(states: list[tuple[ModelLabel, AlertState]]) -> bytes:
    return generate_latest(_Gauges(states))


@dataclass
class _Gauges(Collector):
    states: list[tuple[ModelLabel, AlertState]]

    def collect(self) -> Iterator[Metric]:
        columns = _gauge(
            "column_drift", "A column's drift in the latest rows.", "column"
        )
        prediction = _gauge("prediction_drift", "The same for the prediction.")
        drifting = _gauge("model_drifting", "1 while a model.drifted episode is open.")
        degraded = _gauge("model_degraded", "The same for model.degraded.")
        for model, state in self.states:
            labels = [model.workspace, model.name, str(model.version)]
            for name, drift in state.column_drift.items():
                columns.add_metric([*labels, name], drift)
            if state.prediction_drift is not None:
                prediction.add_metric(labels, state.prediction_drift)
            drifting.add_metric(labels, state.drifted_at is not None)
            degraded.add_metric(labels, state.degraded)
        yield from (columns, prediction, drifting, degraded)


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"covey_{name}", description, labels=[*_LABELS, *labels])
