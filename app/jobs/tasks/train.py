"""Trains a model and stores it."""

from dataclasses import replace

from app.ids import new_id
from app.jobs.contracts.payloads import NewModel, TaskOutput, TrainPayload, TrainResult
from app.jobs.tasks.context import TaskContext
from app.ml.serialization.codec import pack_in_parts
from app.ml.training.job import train
from app.storage.artifacts import save_artifact
from app.tabular.earlier import EarlierFile


def run(payload: TrainPayload, task: TaskContext) -> TaskOutput:
    training_file = EarlierFile.of(payload.dataset.profile, payload.recipe.target)
    with task.open(payload.dataset.table) as table:
        trained = train(payload.recipe, table, task.context())
    task.report(1, "saving")
    packed = pack_in_parts(replace(trained.model, training_file=training_file))
    artifact = save_artifact(task.store, task.folder, packed)
    model = NewModel(new_id("mdl"), payload.name, artifact, trained.summary)
    return TaskOutput(TrainResult(kind="train", model_id=model.id), model)
