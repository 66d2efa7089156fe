"""Checks a `tune` space, trying each value on its own node, not on the whole spec."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from app.errors import InvalidInputError, Location
from app.limits import MAX_SPEC_DEPTH
from app.spec.base import Strict, suggest
from app.spec.node import Node, Shape
from app.spec.spaces import (
    Dimension,
    Space,
    Value,
    as_invalid_spec,
    check_fits,
    own_parameters,
    parameters,
    path_prefix,
)

_MOST_PATHS_COMPARED = 1_000


class _Site(NamedTuple):
    """A node, and all that checking it needs to know of the rest of the spec."""

    node: Node
    loc: Location
    shape: Shape
    member_fits: Counter[str]
    repeats: int  # how often one fit of the whole spec fits it


class SpaceChecker:
    """For a resolved spec. It refuses the same single values as `with_values`."""

    def __init__(self, spec: Node, shape: Shape) -> None:
        self._sites = {path_prefix(s.loc): s for s in _sites(spec, (), shape, 1)}
        self._fits = spec.fits()

    def check(self, space: Space, loc: Location) -> None:
        for path, dimension in space.items():
            try:
                self._parameter(path).check(dimension)
            except InvalidInputError as error:
                raise InvalidInputError(
                    error.code, error.detail, (*loc, path)
                ) from None

    def takes_whole_numbers(self, path: str, low: float) -> bool:
        return self._parameter(path).takes_whole_numbers(low)

    def _parameter(self, path: str) -> _Parameter:
        prefix = max(filter(self._sites.__contains__, _prefixes(path)), key=len)
        site = self._sites[prefix]
        for own_path, holder, name in own_parameters(site.node):
            if prefix + own_path == path:
                return _Parameter(path, site, holder, name, self._fits)
        nearby = islice(parameters(site.node, prefix), _MOST_PATHS_COMPARED)
        hint = suggest(path, (path for path, _, _ in nearby))
        detail = f"'{path}' is no parameter of 'estimator'. {hint}"
        raise InvalidInputError("invalid_spec", detail)


class _Parameter:
    def __init__(
        self, path: str, site: _Site, holder: Strict, name: str, total_fits: int
    ) -> None:
        self._path, self._site, self._holder, self._name = path, site, holder, name
        self._other_fits = total_fits - self._fits_of(site.node)
        self._checked = {
            (field, site.node.shape_of(field, site.shape)) for field in site.member_fits
        }

    def check(self, dimension: Dimension) -> None:
        for value in self._telling_values(dimension):
            try:
                self._try(value)
            except InvalidInputError as error:
                detail = f"'{self._path}' cannot be {value!r}. {error.detail}"
                raise InvalidInputError("invalid_spec", detail) from None

    def takes_whole_numbers(self, low: float) -> bool:
        """Whether it refuses the fractions just above `low`."""
        try:
            self._try(low + 1e-6)
        except InvalidInputError:
            return True
        return False

    def _telling_values(self, dimension: Dimension) -> list[Value]:
        """If these all suit it, then so does the whole dimension."""
        low, high = dimension.low, dimension.high
        if low is None or high is None:
            return dimension.choices or []
        if self.takes_whole_numbers(low):
            return [low, high]
        # The last shows whether shares run into counts.
        return [low, high, high - min(high - low, 1) / 2]

    def _try(self, value: Value) -> None:
        site, name = self._site, self._name
        # Members would cost a check each, so an assignment stands in for validation.
        changed = self._holder.model_copy()
        if name in changed.foreign and value in changed.foreign[name].implied:
            value = type(changed).model_fields[name].default
        with as_invalid_spec():
            changed.__pydantic_validator__.validate_assignment(changed, name, value)
        if not isinstance(changed, Node):
            return
        changed.settled(site.shape, ("spec", *site.loc))
        check_fits(self._other_fits + self._fits_of(changed))
        # A stack's `passthrough` changes what its meta-model is fitted on.
        for field in site.member_fits:
            shape = changed.shape_of(field, site.shape)
            if (field, shape) not in self._checked:
                getattr(changed, field).resolved(shape, ("spec", *site.loc, field))
                self._checked.add((field, shape))

    def _fits_of(self, node: Node) -> int:
        return self._site.repeats * node.fits_given(self._site.member_fits)


def _sites(node: Node, loc: Location, shape: Shape, repeats: int) -> Iterator[_Site]:
    fits = node.member_fits()
    yield _Site(node, loc, shape, fits, repeats)
    for steps, member in node.members():
        field = str(steps[0])
        each = node.fits_given(fits + Counter([field])) - node.fits_given(fits)
        below = node.shape_of(field, shape)
        yield from _sites(member, loc + steps, below, repeats * each)


def _prefixes(path: str) -> Iterator[str]:
    """Those that a node may have: a level of a spec takes at most two steps."""
    steps = tuple(path.split(".", 2 * MAX_SPEC_DEPTH)[:-1])
    return (path_prefix(steps[:count]) for count in range(len(steps) + 1))
