"""Which columns a job learns from, and the checks on those that play other parts."""

from collections.abc import Collection, Mapping

from app.errors import InvalidInputError, Location, Notice
from app.ml.recipe.identifiers import is_numeric_code, names_a_row_id
from app.ml.recipe.options import TrainingOptions, Validation
from app.ml.recipe.unnamed_columns import Extra, unnamed_extras
from app.spec.base import suggest
from app.tabular.columns import Column
from app.tabular.profiling.profiler import exact_up_to

Columns = Mapping[str, Column]

# In a smaller table, values can all differ by chance.
_FEWEST_ROWS_FOR_IDENTIFIERS = 20
_NEARLY_ALL = 0.95


def named(columns: Columns, name: str, *loc: str | int) -> Column:
    if name not in columns:
        detail = f"The dataset has no column '{name}'. {suggest(name, columns)}"
        raise InvalidInputError("unknown_column", detail, loc)
    return columns[name]


def check_roles(columns: Columns, options: TrainingOptions) -> None:
    """Refuse a weight, exposure, group or time column that cannot do its job."""
    validation = options.validation or Validation()
    for role in ("weight", "exposure"):
        if (name := getattr(options, role)) is None:
            continue
        column, loc = named(columns, name, role), (role,)
        _require(name != options.target, column, "is also the target", loc)
        _require(column.type in ("integer", "number"), column, "is not numeric", loc)
        _require(not column.missing, column, f"has {column.missing} gaps", loc)
        _require(float(column.min or 0) >= 0, column, f"goes down to {column.min}", loc)
        _require(float(column.max or 0) > 0, column, "is 0 in every row", loc)
    for role in ("group", "time"):
        if (name := getattr(validation, role)) is None:
            continue
        place = ("validation", role)
        column = named(columns, name, *place)
        _require(column.distinct > 1, column, "has fewer than two values", place)
        if role == "time":
            ordered = column.type in ("datetime", "integer", "number")
            _require(ordered, column, "holds neither dates nor numbers", place)
            _require(not column.missing, column, f"has {column.missing} gaps", place)


def _require(holds: bool, column: Column, fault: str, loc: Location) -> None:
    if not holds:
        detail = f"Column '{column.name}' {fault}, so it cannot be the {loc[-1]}."
        raise InvalidInputError("invalid_column", detail, loc)


def numeric_codes(columns: Columns, options: TrainingOptions) -> set[str]:
    """The columns of numbers that are taken as categories."""
    quantities = options.quantities or []
    for position, name in enumerate(quantities):
        named(columns, name, "quantities", position)
    time = options.validation and options.validation.time
    return {n for n, c in columns.items() if is_numeric_code(c)} - {*quantities, time}


def choose_features(
    columns: Columns, rows: int, options: TrainingOptions, codes: Collection[str]
) -> tuple[list[Column], list[Notice]]:
    """The columns to learn from, and why any others were left out."""
    for position, name in enumerate(options.exclude or ()):
        named(columns, name, "exclude", position)
    excluded = set(options.exclude or ())
    notices = []
    if options.features:
        for position, name in enumerate(options.features):
            loc = ("features", position)
            named(columns, name, *loc)
            if name in (options.target, options.exposure):
                role = "target" if name == options.target else "exposure"
                detail = f"Column '{name}' is the {role}, so it cannot be a feature."
                raise InvalidInputError("invalid_column", detail, loc)
        chosen = [
            columns[n] for n in dict.fromkeys(options.features) if n not in excluded
        ]
    else:
        group = options.validation and options.validation.group
        roles = (options.target, options.weight, options.exposure, group)
        chosen, unnamed = [], unnamed_extras(list(columns.values()), rows)
        for name, column in columns.items():
            if name in excluded or name in roles:
                continue
            exact = exact_up_to(len(columns))
            if notice := _unusable(column, rows, exact, name in codes, unnamed):
                notices.append(notice)
            else:
                chosen.append(column)
    if not chosen:
        reasons = " ".join(notice.message for notice in notices[:5])
        detail = f"No column is left to learn from. {reasons}".strip()
        raise InvalidInputError("no_features", detail, ("features",))
    return chosen, notices


def share_of_equal_rows(features: list[Column], rows: int) -> float:
    """Roughly, the chance that a tree cannot tell two rows apart by these columns."""
    share = 1.0
    for column in features:
        counts = [column.missing, *(top.count for top in column.top)]
        if column.type == "category":  # Levels with one row are pooled: at least these.
            counts.append(max(2 * column.distinct - rows, 0))
        by_counts = sum((count / rows) ** 2 for count in counts)
        share *= max(by_counts, 1 / max(column.distinct, 1))
    return share


def _unusable(
    column: Column, rows: int, exact: int, is_code: bool, unnamed: Mapping[str, Extra]
) -> Notice | None:
    if column.missing == rows:
        code, reason = "empty_column", "is empty in every row"
    elif column.distinct == 1 and not column.missing:
        code, reason = "constant_column", "has the same value in every row"
    elif unnamed.get(column.name) == "index":
        code, reason = "identifier_column", "has no name and looks like row labels"
    elif unnamed.get(column.name) == "notes":
        code, reason = "empty_column", "has no name and is nearly empty"
    elif _is_identifier(column, rows - column.missing, exact, is_code):
        code, reason = "identifier_column", "looks like an identifier"
    else:
        return None
    message = (
        f"Column '{column.name}' {reason}, so it is not used. "
        "List it in 'features' to use it."
    )
    is_named = column.name not in unnamed
    if code == "identifier_column" and column.type == "category" and is_named:
        message += (
            " If its parts say something, as a URL's do, upload it with the type "
            "'text' in 'types' instead."
        )
    return Notice(code=code, message=message, column=column.name)


def _is_identifier(column: Column, known: int, exact: int, is_code: bool) -> bool:
    # Counts of distinct values above `exact` are estimates.
    unique = column.distinct >= (known if known <= exact else _NEARLY_ALL * known)
    if column.type == "integer" and unique and names_a_row_id(column.name):
        return True
    holds_labels = is_code or column.type == "category"
    enough = known >= _FEWEST_ROWS_FOR_IDENTIFIERS
    return holds_labels and enough and column.distinct >= _NEARLY_ALL * known
