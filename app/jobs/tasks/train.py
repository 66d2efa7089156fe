"""Trains a model and stores it."""

from app.ids import new_id
from app.jobs.contracts.payloads import NewModel, Outcome, TrainOrder, TrainResult
from app.jobs.tasks.context import Workbench
from app.ml.serialization.codec import pack_in_parts
from app.ml.training.job import train
from app.storage.artifacts import save_artifact


def run(order: TrainOrder, bench: Workbench) -> Outcome:
    with bench.open(order.dataset.table) as table:
        trained = train(order.recipe, table, bench.context())
    bench.report(1, "saving")
    artifact = save_artifact(bench.store, bench.folder, pack_in_parts(trained.model))
    model = NewModel(new_id("mdl"), order.name, artifact, trained.summary)
    return Outcome(TrainResult(kind="train", model_id=model.id), model)
