"""What datasets, jobs and models share, and lists that fetch their own pages."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import islice
from typing import TYPE_CHECKING, Any, ReadOnly, TypedDict

from covey.routes import Routes

_PAGE_ITEMS = 1_000
_TIDYING_S = 2


class Resource[Fields: Mapping[str, Any]]:
    """`fields` is the server's answer. Each field is an attribute, also a newer one."""

    def __init__(self, api: Routes, fields: Fields) -> None:
        self._api, self.fields = api, fields

    if not TYPE_CHECKING:  # Or a type checker would pass any misspelt name.

        def __getattr__(self, name):
            try:
                return vars(self)["fields"][name]
            except KeyError:
                message = f"A {type(self).__name__} has no {name!r}"
                raise AttributeError(message, name=name, obj=self) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Resource) and self.fields["id"] == other.fields["id"]

    def __hash__(self) -> int:
        return hash(self.fields["id"])


def with_short_retries(api: Routes) -> Routes:
    """For tidying up after a failure or Ctrl-C, which must not wait out an outage."""
    return Routes(api.transport.within(_TIDYING_S))


class Page[Item](TypedDict):
    items: ReadOnly[list[Item]]
    next_cursor: ReadOnly[str | None]


def paged[**Filters, Item, Made](
    route: Callable[Filters, Page[Item]], make: Callable[[Item], Made]
) -> Callable[Filters, Iterator[Made]]:
    """A list's route, giving the items of all its pages, or `limit` of them."""
    fetch: Callable[..., Page[Item]] = route

    def items(arguments: tuple[Any, ...], query: dict[str, Any]) -> Iterator[Item]:
        while True:
            page = fetch(*arguments, **query)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    @wraps(route, assigned=("__doc__",))
    def listed(*arguments: Any, **query: Any) -> Iterator[Made]:
        limit = query.get("limit")
        query["limit"] = limit and min(limit, _PAGE_ITEMS)
        return map(make, islice(items(arguments, query), limit))

    return listed
