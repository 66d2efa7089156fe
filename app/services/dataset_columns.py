"""Finds the columns that a model needs among those of a dataset."""

from collections.abc import Collection, Iterable

from app.db.datasets import DatasetRecord
from app.db.models import ModelRecord
from app.errors import InvalidInputError
from app.serving.scoring import load_model
from app.spec.base import suggest
from app.storage.store import Store
from app.tabular.rows.column_matching import names_by_place


def stored_names(
    store: Store, model: ModelRecord, dataset: DatasetRecord
) -> dict[str, str]:
    """The dataset's name for each of its columns, by the model's name for it.

    They differ only if neither its file nor the training file has a header. Columns
    are then numbered, so without the target, those that follow it have other numbers.
    """
    files = dataset.files
    names = {column.name: column.name for column in files.profile.columns}
    if files.profile.options.header is not False or dataset.id == model.dataset_id:
        return names
    earlier = load_model(store, model.artifact).training_file
    if earlier.options.header is not False:
        return names
    numbered = files.profile.file_columns
    by_place = names_by_place(len(numbered), model.summary.inputs, earlier)
    pairs = zip(by_place or numbered, numbered, strict=True)
    return {known: stored for known, stored in pairs if stored in names}


def require_columns(
    wanted: Iterable[str], names: Collection[str], field: str, why: str
) -> None:
    present = set(names)
    for name in wanted:
        if name not in present:
            detail = f"The dataset has no column '{name}', which {why}."
            hint = suggest(name, names)
            raise InvalidInputError("unknown_column", f"{detail} {hint}", (field,))
