"""The recipe of a job that starts from a model, checked against what that model saw."""

import orjson
from pydantic import TypeAdapter

from app.db.models import ModelRecord
from app.errors import CoveyError, Notice, UnavailableError
from app.ml.monitoring.lost_features import check_features_remain
from app.ml.monitoring.shifts import find_shifts
from app.ml.plan.model import Model
from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import Recipe, resolve
from app.serving.scoring import load_model
from app.spec.search import AutoSpec, RootSpec, Search
from app.storage.store import Store
from app.tabular.stored import StoredTable

_SPEC: TypeAdapter[RootSpec] = TypeAdapter(RootSpec)


def retraining_recipe(
    store: Store,
    source: ModelRecord,
    source_payload: str | None,
    request: TrainingOptions,
    table: StoredTable,
    memory_bytes: int,
) -> Recipe:
    """Refuses a table that has lost features, and warns of large shifts in it.

    `source_payload` is that of the job that made `source`, unless that job is deleted.
    """
    model, warnings = _load(store, source)
    options = _without_absent_exclusions(source.summary.options, request, table)
    if "spec" not in request.model_fields_set and not isinstance(options.spec, Search):
        search, notices = _earlier_search(source, source_payload, model)
        options.spec = search or options.spec
        warnings += notices
    if "features" not in request.model_fields_set:
        excluded = set(options.exclude or ())
        inherited = [name for name in options.features or () if name not in excluded]
        warnings += check_features_remain(model, inherited, table)
    recipe = resolve(options, table, memory_bytes)
    if model is not None:
        warnings += find_shifts(model, recipe, table)
    return recipe.model_copy(update={"warnings": [*recipe.warnings, *warnings]})


def _load(store: Store, source: ModelRecord) -> tuple[Model | None, list[Notice]]:
    """Retraining is the remedy for a damaged file, so it must work without one."""
    try:
        return load_model(store, source.artifact), []
    except UnavailableError:
        raise
    except CoveyError:
        message = (
            f"The file of '{source.name}@{source.version}' cannot be read, so this "
            "dataset was not compared with the rows that it was trained on."
        )
        return None, [Notice(code="not_compared", message=message)]


def _without_absent_exclusions(
    stored: TrainingOptions, request: TrainingOptions, table: StoredTable
) -> TrainingOptions:
    """The job's options. An unknown name in `exclude` stays, to be refused."""
    options = stored.overlaid(request)
    known = {*(stored.features or ()), *(stored.exclude or ())}
    absent = known - {column.name for column in table.columns}
    options.exclude = [n for n in options.exclude or () if n not in absent] or None
    return options


def _earlier_search(
    source: ModelRecord, payload: str | None, model: Model | None
) -> tuple[Search | None, list[Notice]]:
    """Earlier releases kept in a model's options only what its search had found."""
    record = model.diagnostics.search if model and model.diagnostics else None
    if model is not None and record is None:
        return None, []
    if payload is not None:
        spec = _SPEC.validate_python(orjson.loads(payload)["recipe"]["spec"])
        return spec if isinstance(spec, Search) else None, []
    if record is None:
        return None, []
    search = None if orjson.loads(record)["trials"] else AutoSpec(type="auto")
    instead = "'auto' has its default budget" if search else "what it found is refitted"
    message = (
        f"The settings of the search for '{source.name}@{source.version}' were "
        f"deleted with its job, so {instead}. Give 'spec' to choose the search."
    )
    return search, [Notice(code="search_unknown", message=message)]
