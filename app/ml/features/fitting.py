"""Fitting the registered transforms: once for a job, and again inside every fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from app.ml.arrays import Floats2D, Ints
from app.ml.context import Context
from app.ml.data.batch import NUMERIC, Batch
from app.ml.data.binning import MOST_LEVELS, binned, extended
from app.ml.data.documents import DocumentsByFeature
from app.ml.data.sample import Sample
from app.ml.features.base import FeatureRequest, FittedTransform, PerFitTransform
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.registry import COLUMN_TRANSFORMS, PER_FIT_TRANSFORMS
from app.spec.derived_features import DerivedFeatures
from app.spec.node import Inputs
from app.tabular.fields import Field


class FittedFeatures(NamedTuple):
    sample: Sample  # the training rows, transformed
    pipeline: FeaturePipeline  # for any other rows
    leave_one_out: FeaturePipeline  # for training rows that are scored out of bag


def fit_column_transforms(
    fields: Sequence[Field],
    values: Floats2D,
    documents: DocumentsByFeature,
    context: Context,
) -> tuple[FeaturePipeline, Batch]:
    """The pipeline from a job's columns to its features, and those features."""
    levels = np.array(
        [len(f.categories) if f.is_categorical else NUMERIC for f in fields]
    )
    transforms = []
    for kind in COLUMN_TRANSFORMS:
        if fitted := kind.fit(fields, values):
            values = fitted.transform.transform(values, documents)
            levels = _updated(levels, fitted, fitted.levels)
            transforms.append(fitted.transform)
    batch = binned(values, levels, context, documents)
    return FeaturePipeline(tuple(transforms), batch.binning), batch


def fit_transforms(
    sample: Sample, inputs: Inputs | None, derived: DerivedFeatures | None = None
) -> FittedFeatures:
    """Fit the per-fit transforms, unless the sample has been through them."""
    pipeline = FeaturePipeline((), sample.table.batch.binning)
    features = FittedFeatures(sample, pipeline, pipeline)
    if inputs is None or sample.table.is_transformed:
        return features
    request = FeatureRequest(inputs, derived or DerivedFeatures())
    for kind in PER_FIT_TRANSFORMS:
        if step := _fit_step(kind, features, request, sample.fitted_features):
            features = _after(features, step, inputs)
    table = features.sample.table
    if features.sample is sample and derived is None:  # Keep the table's caches.
        return features
    table = replace(table, is_transformed=True)
    return features._replace(sample=replace(features.sample, table=table))


class _Step(NamedTuple):
    fitted: FittedTransform
    batch: Batch  # the training rows after it


def _fit_step(
    kind: type[PerFitTransform],
    features: FittedFeatures,
    request: FeatureRequest,
    cache: dict[Any, _Step | None],
) -> _Step | None:
    earlier = tuple(map(id, features.pipeline.transforms))
    key = (kind, earlier, kind.options_of(request))
    if key not in cache:
        fitted, batch = kind.fit(features.sample, request), features.sample.batch()
        cache[key] = _Step(fitted, _batch(batch, fitted)) if fitted else None
    return cache[key]


def _batch(source: Batch, fitted: FittedTransform) -> Batch:
    transform, values = fitted.transform, fitted.training_values
    if transform.outputs[0] >= len(source.binning.levels):
        if values is None:
            values = transform.transform(source.values, source.documents)
        return extended(source, values, transform.most_bins)
    levels = _updated(source.binning.levels, fitted, fitted.levels)
    binning = replace(source.binning, levels=np.minimum(levels, MOST_LEVELS))
    return FeaturePipeline((transform,), binning).lazy_batch(source)


def _after(features: FittedFeatures, step: _Step, inputs: Inputs) -> FittedFeatures:
    (fitted, batch), sample = step, features.sample
    width, first_rare = len(sample.table.batch.binning.levels), fitted.first_rare_levels
    if first_rare is not None:
        first_rare = _updated(np.zeros(width, np.int64), fitted, first_rare)
    whole = sample.with_batch(batch, first_rare_levels=first_rare)
    kept = np.append(sample.features, whole.features[width:])
    if inputs in fitted.dropped:
        kept = np.setdiff1d(kept, fitted.dropped[inputs])
    pipeline = FeaturePipeline((fitted.transform,), batch.binning, fitted.imputer)
    without_row = (fitted.leave_one_out or fitted.transform,)
    return FittedFeatures(
        replace(whole, features=kept),
        features.pipeline.then(pipeline),
        features.leave_one_out.then(replace(pipeline, transforms=without_row)),
    )


def _updated(by_feature: Ints, fitted: FittedTransform, new: Ints) -> Ints:
    """A copy, with these entries for the transform's outputs."""
    outputs = fitted.transform.outputs
    updated = np.zeros(max(len(by_feature), int(outputs.max()) + 1), np.int64)
    updated[: len(by_feature)] = by_feature
    updated[outputs] = new
    return updated
