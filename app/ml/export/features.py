"""The part of the graph that turns raw columns into a model's features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from onnx import TensorProto

from app.ml.arrays import Floats, Ints
from app.ml.data.batch import NUMERIC, Binning
from app.ml.export.graph import Graph
from app.ml.export.text import read_documents
from app.ml.features.pipeline import FeaturePipeline
from app.ml.features.unseen_levels import Imputer
from app.ml.kernels.tree_layout import FIRST_LEVEL_CODE, OTHER_CODE
from app.ml.onnx_graph import DOUBLE, INT64, Name, OnnxDocumentsByFeature
from app.ml.plan.model import Model
from app.tabular.fields import Field
from app.tabular.parsing.numbers import scan_numbers
from app.tabular.rows.reader import RowReader

# ONNX Runtime rewrites a set whose members are all below this as a chain of tests, and
# merges neighbouring chains without regard to where they send missing values.
CODE_OFFSET = 32

# ONNX Runtime turns whatever is not a string into one, gaps too.
_PRINTED_GAPS = ("None", "nan", "<NA>")
_USUAL_GAPS = ("NA", "N/A", "n/a", "NULL", "null", "NaN", "#N/A", "?", "\\N")
_CASES = (str.lower, str.upper, str.title, str.capitalize)
_MOST_LEVELS_IN_ANY_CASE = 1000
_FORMS = {
    "category": "Text. An empty text is missing.",
    "text": "Text. An empty text is missing.",
    "boolean": "1 for true and 0 for false. NaN is missing.",
    "datetime": "Microseconds since 1970-01-01T00:00:00Z. NaN is missing.",
}


@dataclass(frozen=True)
class OnnxBatch:
    """What a `Batch` is to the predictor."""

    graph: Graph
    values: Name
    binning: Binning
    documents: OnnxDocumentsByFeature

    @cached_property
    def tested(self) -> Name:
        """What trees test: a number itself, or a category's code plus `CODE_OFFSET`."""
        op, values, levels = self.graph.op, self.values, self.binning.levels
        if (levels == NUMERIC).all():
            return values
        codes = self.by_level(
            values,
            levels,
            first=FIRST_LEVEL_CODE + CODE_OFFSET,
            missing=np.nan,
            other=OTHER_CODE + CODE_OFFSET,
        )
        return op("Where", levels == NUMERIC, values, codes)

    @cached_property
    def _by_pipeline(self) -> dict[bytes, OnnxImputed]:
        return {}

    @cached_property
    def steps(self) -> dict[tuple[Name, bytes], Name]:
        """The results of transforms, by their input and digest."""
        return {}

    def transformed(self, pipeline: FeaturePipeline) -> OnnxImputed:
        """Members with equal pipelines share one part of the graph."""
        if (key := pipeline.fingerprint) not in self._by_pipeline:
            batch = _transformed(self, pipeline)
            self._by_pipeline[key] = _imputed(batch, pipeline.imputer)
        return self._by_pipeline[key]

    def repeated(self, row: Floats) -> Name:
        """The same values for every row."""
        op = self.graph.op
        shape = op("Concat", op("Shape", self.values, end=1), [len(row)], axis=0)
        return op("Expand", row, shape)

    def by_level(
        self,
        values: Name,
        levels: Ints,
        *,
        first: int | Ints,
        missing: float | Ints,
        other: int,
    ) -> Name:
        """`first` plus each category's index, if it is among its column's `levels`."""
        op = self.graph.op
        known = op(
            "And", op("GreaterOrEqual", values, 0.0), op("Less", values, levels * 1.0)
        )
        places = op("Where", known, op("Add", values, first * 1.0), float(other))
        return op("Where", op("IsNaN", values), missing * 1.0, places)


@dataclass(frozen=True)
class OnnxImputed:
    """What an `Imputed` is to the predictor."""

    batch: OnnxBatch
    rows: Name | None = None  # the number of original rows, of shape (1,)
    copied: Name | None = None  # of shape (rows with an unseen level, 1)
    copies: int = 0

    def averaged(self, outputs: Name, width: int) -> Name:
        if self.rows is None or self.copied is None:
            return outputs
        graph, op = self.batch.graph, self.batch.graph.op
        copies = op("Slice", outputs, self.rows, op("Shape", outputs, end=1))
        copies = op("Reshape", copies, [-1, self.copies, width])
        means = graph.sum_in_order(op("Div", copies, float(self.copies)), axis=1)
        return op("ScatterND", op("Slice", outputs, [0], self.rows), self.copied, means)


def _imputed(batch: OnnxBatch, imputer: Imputer | None) -> OnnxImputed:
    if imputer is None:
        return OnnxImputed(batch)
    op, values, width = batch.graph.op, batch.values, len(batch.binning.levels)
    filling = np.full((len(imputer.levels), width), np.nan)
    filling[:, imputer.features] = imputer.levels
    unseen = op("IsNaN", batch.graph.columns(values, imputer.features))
    counts = op("ReduceSum", op("Cast", unseen, to=INT64), [1], keepdims=0)
    copied = op("Transpose", op("NonZero", counts))
    originals = op("Gather", values, copied)  # (rows, 1, width)
    copies = op("Where", op("IsNaN", originals), filling, originals)
    both = op("Concat", values, op("Reshape", copies, [-1, width]), axis=0)
    rows = op("Shape", values, end=1)
    return OnnxImputed(replace(batch, values=both), rows, copied, len(filling))


def read_features(graph: Graph, model: Model) -> OnnxBatch:
    """Declare an input for each column."""
    op, columns = graph.op, [_column(graph, field) for field in model.fields]
    documents = {}
    for vocabulary in model.vocabularies:
        j = vocabulary.feature
        texts = _trimmed(graph, Name(model.fields[j].name))
        texts = op("Where", op("IsNaN", columns[j]), np.array([""], object), texts)
        documents[j] = read_documents(graph, texts, vocabulary)
    values = graph.hstack(*(op("Unsqueeze", column, [1]) for column in columns))
    batch = OnnxBatch(graph, values, model.pipeline.binning, documents)
    return _transformed(batch, model.pipeline)


def _transformed(batch: OnnxBatch, pipeline: FeaturePipeline) -> OnnxBatch:
    values, made = batch.values, batch.steps
    for transform in pipeline.transforms:
        if (key := (values, transform.digest)) not in made:
            made[key] = transform.transform_onnx(batch.graph, values, batch.documents)
        values = made[key]
    return replace(batch, values=values, binning=pipeline.binning)


def _column(graph: Graph, field: Field) -> Name:
    is_text = field.holds_strings
    column = graph.input(
        field.name,
        TensorProto.STRING if is_text else DOUBLE,
        ["rows"],
        _FORMS.get(field.type, "A number. NaN is missing."),
    )
    if is_text:
        texts, by_text = _spellings(field)
        return graph.op(
            "LabelEncoder",
            _trimmed(graph, column),
            keys_tensor=np.array(texts, object),
            values_tensor=by_text,
            default_tensor=np.array([-1.0]),
        )
    if field.spelling.missing and field.type in ("integer", "number"):
        declared = scan_numbers(pa.array(field.spelling.missing, pa.string())).values
        for gap in declared[~np.isnan(declared)]:
            column = graph.op("Where", graph.op("Equal", column, gap), np.nan, column)
    if not field.categories:
        return column
    # Ids past 2^53 can share a double, and then the commoner one gets it.
    numbers, first = np.unique(np.array(field.numeric_levels, float), return_index=True)
    codes = graph.op(
        "LabelEncoder",
        column,
        keys_tensor=numbers,
        values_tensor=first.astype(float),
        default_tensor=np.array([-1.0]),
    )
    return graph.op("Where", graph.op("IsNaN", column), np.nan, codes)


def _trimmed(graph: Graph, texts: Name) -> Name:
    """Without spaces at either end. One more text keeps the result a column wide."""
    padded = graph.op("Concat", texts, np.array(["x"], object), axis=0)
    trimmed, _ = graph.ops(2, "StringSplit", padded, maxsplit=0)
    return graph.op("Slice", graph.op("Reshape", trimmed, [-1]), [0], [-1])


def _spellings(field: Field) -> tuple[list[str], Floats]:
    """The texts that a category may arrive as, and what the model's reader makes them.

    A data frame writes whole numbers as 3.0 once their column has a gap.
    """
    texts = ["", *field.categories, *field.spelling.missing, *_USUAL_GAPS]
    if field.spelling.ignore_case:
        commonest = field.categories[:_MOST_LEVELS_IN_ANY_CASE]
        texts += [recase(text) for text in commonest for recase in _CASES]
    for text in field.categories:
        if text.lstrip("-").isdecimal():
            texts.append(f"{text}.0")
        elif text.lower() in ("true", "false"):
            texts += [text.lower(), text.title(), text.upper()]
    texts = list(dict.fromkeys(texts))
    codes = RowReader([field]).from_arrow(pa.table({field.name: texts})).values[:, 0]
    gaps = [text for text in _PRINTED_GAPS if text not in texts]
    return texts + gaps, np.append(codes, [np.nan] * len(gaps))
