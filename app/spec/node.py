"""What every node of a spec can do: list its members, count its work, fit a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self

from app.errors import InvalidInputError, Location
from app.spec.base import Strict
from app.spec.values import Task


@dataclass(frozen=True)
class Shape:
    """What a spec must know of the training data to settle its parameters."""

    task: Task
    classes: int
    rows: int
    features: int
    numeric_features: int


class Node(Strict):
    known_elsewhere_as: ClassVar[dict[str, str]] = {
        "random_state": "Set 'seed' on the job instead.",
        "class_weight": "Set 'class_weight' on the job instead.",
        "n_jobs": "Leave it out: every job uses all the cores that it may.",
        "C": "A linear model takes 'alpha', which is 1/C.",
    }

    def members(self) -> Iterator[tuple[Location, Node]]:
        """The nodes directly below this one, each with its path from here."""
        for name, value in self:
            if isinstance(value, Node):
                yield (name,), value
            elif isinstance(value, list):
                for position, item in enumerate(value):
                    if isinstance(item, Node):
                        yield (name, position), item

    def depth(self) -> int:
        return 1 + max((member.depth() for _, member in self.members()), default=0)

    def fits(self) -> int:
        """How many trees or other base learners one fit of this node trains."""
        return 1

    def resolved(self, shape: Shape, loc: Location = ("spec",)) -> Self:
        """This tree, checked against the data and with every default filled in."""
        node = self.model_copy(update=self._settle(shape, loc), deep=True)
        for path, member in list(node.members()):
            settled = member.resolved(self._shape_of(path[0], shape), loc + path)
            if len(path) == 1:
                setattr(node, str(path[0]), settled)
            else:
                getattr(node, str(path[0]))[path[1]] = settled
        return node

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        """Refuse parameters that do not suit the data; return those that it decides."""
        return {}

    def _shape_of(self, member: str | int, shape: Shape) -> Shape:
        """The data that the member under this field is fitted on."""
        return shape

    def _refuse(self, name: str, loc: Location, reason: str) -> NoReturn:
        detail = f"'{name}' is {getattr(self, name)!r}, but {reason}."
        raise InvalidInputError("invalid_spec", detail, (*loc, name))

    def _at_most(self, name: str, total: int, things: str, loc: Location) -> None:
        value = getattr(self, name)
        if isinstance(value, int) and value > total:
            self._refuse(name, loc, f"the data has only {total} {things}")
