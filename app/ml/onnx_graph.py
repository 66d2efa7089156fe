"""What a link or a transform needs to write its ONNX form, without importing onnx."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

# The numbers of ONNX's element types.
INT64, DOUBLE = 7, 11


class Name(str):
    """The name of a tensor in the graph. Any other operand is a constant."""


class OnnxDocuments(NamedTuple):
    """Each distinct pair of a row and a term of its text, in ascending order."""

    rows: Name
    terms: Name


type OnnxDocumentsByFeature = Mapping[int, OnnxDocuments]


class OnnxGraph(Protocol):
    """`export.graph.Graph` implements it."""

    def op(self, kind: str, *operands: Name | ArrayLike, **attributes: Any) -> Name:
        """Add an operator, and give its result."""

    def columns(self, matrix: Name, places: ArrayLike) -> Name:
        """`matrix[:, places]`."""

    def hstack(self, *matrices: Name) -> Name:
        """The matrices side by side."""
