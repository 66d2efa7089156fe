"""Finds the columns that a model needs among those of a dataset."""

from collections.abc import Collection, Iterable

from app.db.datasets import DatasetRecord
from app.db.models import ModelRecord
from app.errors import InvalidInputError
from app.serving.scoring import load_model
from app.spec.base import suggest
from app.storage.store import Store
from app.tabular.readers.formats import open_table
from app.tabular.readers.source import unique_names


def stored_names(
    model: ModelRecord, dataset: DatasetRecord, store: Store, max_bytes: int
) -> dict[str, str]:
    """The dataset's name for each of its columns, by the model's name for it.

    They differ only if the file has no header. Its columns are then numbered, and the
    model takes them by their places in its training file, as it does in a request.
    """
    files = dataset.files
    names = {column.name: column.name for column in files.profile.columns}
    if files.profile.options.header is not False or dataset.id == model.dataset_id:
        return names
    earlier = load_model(store, model.artifact).training_file
    earlier = earlier.model_copy(update={"required": tuple(model.summary.inputs)})
    with files.original(store) as original:
        options = files.profile.options_as_read
        table = open_table(original, files.original_name, options, max_bytes, earlier)
    numbered = unique_names([""] * len(table.header))
    if names.keys() - numbered:
        return names
    pairs = zip(unique_names(table.header), numbered, strict=True)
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
