"""Out-of-core bagging: for a table that does not fit in memory, a pass at a time.

Each pass streams the table once, and keeps only the rows that some members drew. The
draws are those that the same spec makes in memory. Transforms are fitted on the pilot
sample, less any rows that a split holds out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.errors import InvalidInputError
from app.ml.arrays import Floats, Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import Batch
from app.ml.data.sample import Sample, Table
from app.ml.data.source import DataSource
from app.ml.data.splits import Split, at_most
from app.ml.ensembles.bagging import Bag, Member, draws_of
from app.ml.features.fitting import FittedFeatures, fit_transforms
from app.ml.features.vocabulary import read_documents
from app.ml.fitting import fit
from app.ml.learners.exposure import as_rates, divided
from app.ml.loading import (
    TrainingData,
    numbers_in,
    read_rows_at,
    table_of,
    weights_of,
    with_class_weights,
)
from app.ml.recipe.resolving import Recipe
from app.ml.validation.methods import most_scored_rows, require_scores, splits_for
from app.ml.validation.out_of_fold import OutOfFold, predict
from app.spec.bags import as_bagging
from app.spec.node import Inputs
from app.spec.nodes import BaggingSpec
from app.spec.values import count_of
from app.tabular.rows.reader import RowReader


def fit_out_of_core(
    recipe: Recipe, source: DataSource, pilot: TrainingData, context: Context
) -> OutOfFold:
    """`pilot` is a uniform sample of the table. Validation scores its rows."""
    sample, rng = pilot.sample, context.rng()
    splits = splits_for(sample, recipe.validation, rng)
    share = 0.9 / (len(splits) + 1)
    scored = score_out_of_core(
        recipe, source, pilot, splits, context.part(2, share * len(splits))
    )
    bag = _Stream.of(recipe, source, pilot, None).fit(context.part(0, share))
    if recipe.validation.method == "oob":
        rows = at_most(most_scored_rows(sample), sample.rows, rng)
        result = bag.out_of_bag(rows, context.part(1, 0.1))
    else:
        result = OutOfFold.of(bag.plan(), scored)
    return require_scores(result, recipe.validation)


def score_out_of_core(
    recipe: Recipe,
    source: DataSource,
    pilot: TrainingData,
    splits: Sequence[Split],
    context: Context,
) -> list[tuple[Ints, Floats2D]]:
    """Each split's test rows, with the outputs of a bag that never saw them."""
    sample = pilot.sample
    scored = [(sample.rows[:0], np.empty((0, sample.table.outputs)))]
    for number, split in enumerate(splits):
        part = context.part(number, 1 / len(splits))
        plan = _Stream.of(recipe, source, pilot, split).fit(part).plan()
        scored.append((split.test, predict(plan, sample.at(split.test).batch(), part)))
    return scored


@dataclass(frozen=True)
class _Stream:
    recipe: Recipe
    source: DataSource
    pilot: TrainingData
    split: Split | None  # of the pilot; no member may see its test side
    spec: BaggingSpec
    features: FittedFeatures

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        source: DataSource,
        pilot: TrainingData,
        split: Split | None,
    ) -> _Stream:
        spec = as_bagging(recipe.spec)
        assert spec is not None
        sample = pilot.sample if split is None else pilot.sample.at(split.train)
        inputs: Inputs = "values" if spec.reads_values() else "codes"
        features = fit_transforms(as_rates(sample), inputs, spec.estimator.derived)
        return cls(recipe, source, pilot, split, spec, features)

    def fit(self, context: Context) -> Bag:
        assert self.recipe.rows_in_memory is not None
        spec = self.spec
        drawn = count_of(spec.max_samples, self.recipe.shape.rows)
        # A cluster's workers have memory of their own, and threads share this one's.
        at_once = min(context.threads, max(self.recipe.rows_in_memory // drawn, 1))
        size = max(self.recipe.rows_in_memory // at_once // drawn, 1)
        count = -(-spec.n_estimators // size // at_once) * at_once
        seeds = [context.part(number).seed for number in range(spec.n_estimators)]
        passes = [w.tolist() for w in np.array_split(seeds, count) if len(w)]
        fitted = context.distribute(
            self._fit_passes, _sequences(passes, at_once, context)
        )
        members = [member for some in fitted for member in some]
        return Bag(spec, self.pilot.sample, self.features, members)

    def _fit_passes(self, passes: list[list[int]], context: Context) -> list[Member]:
        parts = [context.part(number, 1 / len(passes)) for number in range(len(passes))]
        return [
            m for pair in zip(passes, parts, strict=True) for m in self._fit_pass(*pair)
        ]

    def _fit_pass(self, seeds: list[int], context: Context) -> list[Member]:
        rows = self.recipe.shape.rows
        features = len(self.features.sample.features)
        draws = [
            draws_of(self.spec, rows, features, np.random.default_rng(seed))
            for seed in seeds
        ]
        wanted = np.unique(np.concatenate([positions for positions, _, _ in draws]))
        table, weights = self._read(wanted, context.part(0, 0.5))
        fit_member = partial(self._fit_member, table, weights, wanted)
        return context.part(1, 0.5).map(
            fit_member, list(zip(seeds, draws, strict=True))
        )

    def _fit_member(
        self,
        table: Table,
        weights: Floats,
        held: Ints,
        member: tuple[int, tuple[Ints, Ints, Ints]],
        context: Context,
    ) -> Member:
        seed, (positions, counts, features) = member
        rows = np.searchsorted(held, positions)
        usable = weights[rows] > 0
        if not usable.any():
            detail = "A member drew no row that it may learn from. Raise 'max_samples'."
            raise InvalidInputError("too_few_rows", detail, ("spec", "max_samples"))
        rows = rows[usable]
        _, own = with_class_weights(weights[rows], table.targets[rows], self.recipe)
        sample = Sample(
            table, rows, own * counts[usable], self.features.sample.features[features]
        )
        estimator = self.spec.estimator.for_rows(self.recipe.shape.rows)
        plan = fit(estimator, sample, context.at(seed).part(0, 1.0))
        return plan, np.packbits(np.isin(self.pilot.positions, positions))

    def _read(self, positions: Ints, context: Context) -> tuple[Table, Floats]:
        """These rows, and their weights: 0 for a row that no member may learn from."""
        reader, like = RowReader(self.pilot.fields), self.features.sample.table
        pipeline = self.pilot.pipeline.then(self.features.pipeline)
        shape = (len(positions), len(pipeline.binning.levels))
        values = np.empty(shape if self.spec.reads_values() else (len(positions), 0))
        codes, roles, done = np.empty(shape, np.uint16), [], 0
        for rows in read_rows_at(self.recipe, self.source, positions):
            read, pilot = reader.from_arrow(rows), self.pilot
            documents = read_documents(
                pilot.vocabularies, pilot.fields, read.values, read.texts
            )
            batch = pipeline.batch(read.values, documents)
            block = slice(done, done := done + len(rows))
            codes[block] = batch.codes
            values[block] = batch.values[:, : values.shape[1]]
            roles.append(rows.select(self.recipe.roles))
            context.advance(len(rows) / len(positions))
        columns = pa.Table.from_batches(roles).unify_dictionaries()
        table = replace(
            table_of(Batch(values, pipeline.binning, codes), columns, self.recipe),
            fixed_levels=like.fixed_levels,
            days_of_year=like.days_of_year,
            is_transformed=like.is_transformed,
            first_rare_levels=like.first_rare_levels,
        )
        allowed = np.all(list(self._allowed(columns, positions)), axis=0)
        weights = weights_of(columns, self.recipe) * allowed
        if (name := self.recipe.exposure) is None:
            return table, weights
        rates, multipliers = divided(
            replace(table, exposure=None), numbers_in(columns[name])
        )
        return rates, weights * multipliers

    def _allowed(
        self, columns: pa.Table, positions: Ints
    ) -> Iterator[NDArray[np.bool_]]:
        """Which rows are on the split's training side, by each rule that applies."""
        if self.split is None:
            return
        validation, (train, test) = self.recipe.validation, self.split
        yield ~np.isin(positions, self.pilot.positions[test])
        if (name := validation.group) is not None:
            scored = _plain(self.pilot.roles[name].take(test)).unique()
            yield ~pc.is_in(_plain(columns[name]), scored).to_numpy()
        if (name := validation.time) is not None:
            # Both, since a `year` that months divide may be on both sides.
            earliest = pc.min(_plain(self.pilot.roles[name].take(test)))
            latest = pc.max(_plain(self.pilot.roles[name].take(train)))
            times = _plain(columns[name])
            is_earlier = pc.and_(pc.less_equal(times, latest), pc.less(times, earliest))
            yield is_earlier.fill_null(True).to_numpy()


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.cast(pa.string()) if pa.types.is_dictionary(cells.type) else cells


def _sequences(
    passes: Sequence[list[int]], at_once: int, context: Context
) -> list[list[list[int]]]:
    """The passes in sequences that run side by side, each with one pass in memory."""
    size = 1 if context.is_remote else -(-len(passes) // at_once)
    return [list(passes[i : i + size]) for i in range(0, len(passes), size)]
