"""Fitting the registered transforms: once for a job, and again inside every fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.binning import binned, extended
from app.ml.data.sample import Sample
from app.ml.features.base import FittedTransform
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.registry import COLUMN_TRANSFORMS, PER_FIT_TRANSFORMS
from app.spec.node import Inputs
from app.tabular.fields import Field


class FittedFeatures(NamedTuple):
    sample: Sample  # the training rows, transformed
    pipeline: FeaturePipeline  # for any other rows
    leave_one_out: FeaturePipeline  # for training rows that are scored out of bag


def fit_column_transforms(
    fields: Sequence[Field], values: Floats2D, context: Context
) -> tuple[FeaturePipeline, Batch]:
    """The pipeline from a job's columns to its features, and those features."""
    levels = np.array(
        [len(f.categories) if f.is_categorical else NUMERIC for f in fields]
    )
    transforms = []
    for kind in COLUMN_TRANSFORMS:
        if fitted := kind.fit(fields, values):
            values = fitted.transform.transform(values)
            levels = _updated(levels, fitted, fitted.levels)
            transforms.append(fitted.transform)
    batch = binned(values, levels, context)
    return FeaturePipeline(tuple(transforms), batch.binning), batch


def fit_transforms(
    sample: Sample, inputs: Inputs | None, *, shared: bool = False
) -> FittedFeatures:
    """Fit the per-fit transforms that the sample has not been through yet.

    `shared` says that several members will use the result, and fit the rest themselves.
    """
    pipeline = leave_one_out = FeaturePipeline((), sample.table.batch.binning)
    for kind in PER_FIT_TRANSFORMS:
        done = kind.name in sample.table.transformed_by
        if inputs is None or done or (shared and kind.learns_from_targets):
            continue
        if fitted := kind.fit(sample, inputs):
            sample = _transformed(sample, fitted)
            binning = sample.table.batch.binning
            step = FeaturePipeline((fitted.transform,), binning, fitted.imputer)
            without_row = (fitted.leave_one_out or fitted.transform,)
            pipeline = pipeline.then(step)
            leave_one_out = leave_one_out.then(replace(step, transforms=without_row))
    return FittedFeatures(sample, pipeline, leave_one_out)


def _transformed(sample: Sample, fitted: FittedTransform) -> Sample:
    table, source, transform = sample.table, sample.batch(), fitted.transform
    width = len(source.binning.levels)
    levels = _updated(source.binning.levels, fitted, fitted.levels)
    values = fitted.training_values
    if values is None and len(levels) > width:
        values = transform.transform(source.values)
    if values is None:
        binning = extended(source.binning, levels, np.empty((0, 0)))
        batch = FeaturePipeline((transform,), binning).lazy_batch(source)
    else:
        batch = Batch(
            values, extended(source.binning, levels, values[:, width:].copy())
        )
    first_rare = table.first_rare_levels
    first_rare = _updated(
        np.zeros(width, np.int64) if first_rare is None else first_rare,
        fitted,
        0 if fitted.first_rare_levels is None else fitted.first_rare_levels,
    )
    whole = sample.with_batch(
        batch,
        transformed_by=table.transformed_by | {transform.name},
        first_rare_levels=first_rare,
    )
    return replace(whole, features=np.append(sample.features, whole.features[width:]))


def _updated(by_feature: Ints, fitted: FittedTransform, new: Ints | int) -> Ints:
    """A copy, with these entries for the transform's outputs."""
    outputs = fitted.transform.outputs
    updated = np.zeros(max(len(by_feature), int(outputs.max()) + 1), np.int64)
    updated[: len(by_feature)] = by_feature
    updated[outputs] = new
    return updated
