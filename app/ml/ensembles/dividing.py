"""Which specs are worth taking apart, so that a cluster fits their members."""

from app.spec.bags import as_bagging
from app.spec.node import Node
from app.spec.nodes import StackingSpec, VotingSpec


def divides(spec: Node) -> bool:
    """Whether fitting this spec spreads members that do not wait for one another."""
    return isinstance(spec, StackingSpec | VotingSpec) or as_bagging(spec) is not None
