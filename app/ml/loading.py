"""From a stored table to the sample that a job trains on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Ints
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.draws import draw
from app.ml.data.sample import Sample, Table
from app.ml.data.source import DataSource, count_values
from app.ml.features.calendar import Calendar
from app.ml.features.fitting import fit_column_transforms
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.vocabulary import Vocabulary, fit_vocabularies, read_documents
from app.ml.metrics.registry import METRICS
from app.ml.recipe.resolving import Recipe
from app.tabular.columns import Column
from app.tabular.fields import Field
from app.tabular.profiling.words import are_repeated
from app.tabular.rows.reader import RowReader
from app.tabular.rows.texts import Texts

# Relative to their mean. Learners need weights that are positive.
_SMALLEST_WEIGHT = 1e-12
_MOST_PILOT_ROWS = 100_000


@dataclass(frozen=True)
class TrainingData:
    fields: tuple[Field, ...]
    pipeline: FeaturePipeline
    sample: Sample  # its weights include the class weights
    row_weights: Floats  # these do not: metrics use them
    positions: Ints  # only of a pilot: its rows' places among those with a target
    roles: pa.Table  # the columns of `Recipe.roles`, as stored
    vocabularies: tuple[Vocabulary, ...]
    texts: Texts


def load_training_data(
    recipe: Recipe, source: DataSource, context: Context
) -> TrainingData:
    """All usable rows or, from a table that is too large, a uniform pilot sample."""
    rows, positions = _read(recipe, source, context.rng())
    columns = {column.name: column for column in source.columns}
    fields = tuple(_field(columns[n], rows[n], recipe) for n in recipe.inputs)
    read, classes = RowReader(fields).from_arrow(rows), len(recipe.classes or ())
    scores = classes if classes > 2 else 1
    vocabularies = fit_vocabularies(fields, read.values, read.texts, scores)
    documents = read_documents(vocabularies, fields, read.values, read.texts)
    pipeline, batch = fit_column_transforms(fields, read.values, documents, context)
    appended = range(len(fields), len(batch.binning.levels))
    calendars = [each for each in pipeline.transforms if isinstance(each, Calendar)]
    table = replace(
        table_of(batch, rows, recipe),
        fixed_levels=tuple(appended),
        days_of_year=tuple(day for each in calendars for day in each.days_of_year),
    )
    row_weights, weights = with_class_weights(
        weights_of(rows, recipe), table.targets, recipe
    )
    return TrainingData(
        fields,
        pipeline,
        Sample.whole(table, weights),
        row_weights,
        positions,
        rows.select(recipe.roles),
        vocabularies,
        read.texts,
    )


def table_of(batch: Batch, rows: pa.Table, recipe: Recipe) -> Table:
    classes, validation = recipe.classes or [], recipe.validation
    positive = recipe.positive_class
    return Table(
        batch,
        _targets(rows[recipe.target], recipe),
        len(classes),
        METRICS[recipe.metric],
        None if positive is None else classes.index(positive),
        None if validation.group is None else group_numbers(rows[validation.group]),
        None if validation.time is None else time_ranks(rows[validation.time]),
        recipe.seed,
        monotone=recipe.monotone,
        chosen_objective=recipe.objective if recipe.options.objective else None,
        exposure=None if recipe.exposure is None else len(recipe.features),
    )


def weights_of(rows: pa.Table, recipe: Recipe) -> Floats:
    """0 for a row that is to be left out."""
    weights = np.ones(len(rows))
    if recipe.weight is not None:
        weights = np.nan_to_num(numbers_in(rows[recipe.weight]))
    if recipe.exposure is not None:
        weights = weights * (numbers_in(rows[recipe.exposure]) > 0)
    return weights


def with_class_weights(
    weights: Floats, targets: Floats, recipe: Recipe
) -> tuple[Floats, Floats]:
    """The rows' weights, normalised: as they are, and with the class weights."""
    if recipe.weight is not None or recipe.exposure is not None:
        weights = _normalised(weights)
    if recipe.class_weights is None:
        return weights, weights
    labels = targets.astype(np.int64)
    if recipe.class_weights == "balanced":
        return weights, _normalised(weights / np.bincount(labels, weights)[labels])
    return weights, _normalised(weights * np.array(recipe.class_weights)[labels])


def read_rows_at(
    recipe: Recipe, source: DataSource, positions: Ints
) -> Iterator[pa.RecordBatch]:
    """Stream the rows at these ascending places among those that have a target."""
    start = 0
    for rows in source.batches(recipe.columns):
        rows = _with_target(rows, recipe)
        first, end = np.searchsorted(positions, [start, start + len(rows)])
        if end > first:
            yield rows.take(positions[first:end] - start)
        start += len(rows)


def _read(
    recipe: Recipe, source: DataSource, rng: np.random.Generator
) -> tuple[pa.Table, Ints]:
    if recipe.rows_in_memory is None:
        rows = _with_target(source.read(recipe.columns), recipe)
        positions = np.empty(0, np.int64)
    else:
        size = min(
            _MOST_PILOT_ROWS, max(recipe.rows_in_memory // 10, 2), recipe.shape.rows
        )
        positions, _ = draw(recipe.shape.rows, size, False, rng)
        rows = pa.Table.from_batches(read_rows_at(recipe, source, positions))
    if recipe.weight is not None or recipe.exposure is not None:
        counted = weights_of(rows, recipe) > 0
        rows, positions = rows.filter(counted), positions[counted[: len(positions)]]
    if len(rows) < 2:
        role = "exposure" if recipe.exposure and not recipe.weight else "weight"
        detail = f"Fewer than two rows have both a target and a positive {role}."
        raise InvalidInputError("too_few_rows", detail, (role,))
    return rows.unify_dictionaries(), positions


def _with_target[Rows: (pa.Table, pa.RecordBatch)](rows: Rows, recipe: Recipe) -> Rows:
    if rows[recipe.target].null_count:
        rows = rows.filter(pc.is_valid(rows[recipe.target]))
    return rows


def _field(column: Column, cells: pa.ChunkedArray, recipe: Recipe) -> Field:
    """Levels go commonest first, for charts and drift. Each fit numbers them anew."""
    kind = recipe.worded.get(column.name, column.type)
    has_levels = kind == "category" or column.name in recipe.codes
    if kind == "text":
        has_levels = are_repeated(column.distinct, len(cells) - cells.null_count)
    counts = count_values(cells) if has_levels else {}
    levels = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    return Field(
        name=column.name,
        type=kind,
        spelling=column.spelling,
        categories=tuple(map(str, levels)),
        reads_words=column.name in recipe.worded,
    )


def numbers_in(cells: pa.ChunkedArray) -> Floats:
    numbers: Floats = cells.cast(pa.float64(), safe=False).to_numpy()
    return numbers


def _targets(cells: pa.ChunkedArray, recipe: Recipe) -> Floats:
    if recipe.classes is None:
        return numbers_in(cells)
    classes = pa.array(recipe.classes)
    return numbers_in(pc.index_in(cells, value_set=classes))


def group_numbers(cells: pa.ChunkedArray, *, gaps_apart: bool = False) -> Ints:
    """Rows without a group form one of their own or, if `gaps_apart`, one each."""
    encoded = pc.dictionary_encode(cells.combine_chunks())
    groups: Ints = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    gaps = np.flatnonzero(groups < 0)
    groups[gaps] = len(encoded.dictionary) + gaps_apart * np.arange(len(gaps))
    return groups


def time_ranks(cells: pa.ChunkedArray) -> Floats:
    """Only the order of times matters, and ranks are exact where floats may not be.

    A gap has rank 0, so that its row is learnt from and never scored.
    """
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.string())
    ranks = pc.index_in(cells, cells.unique().drop_null().sort()).fill_null(-1)
    return np.asarray(ranks, float) + 1


def _normalised(weights: Floats) -> Floats:
    """Weights that average 1, so that their unit does not act as a penalty's."""
    shares = np.maximum(weights / (weights.max() or 1.0), _SMALLEST_WEIGHT)
    normalised: Floats = shares / shares.mean()
    return normalised
