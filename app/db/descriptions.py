"""The descriptions and tags of models and datasets, and searching among them.

Searches are regular expressions, which SQLite and Postgres read alike. Their `LIKE` and
`lower` differ over case, and by locale.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Table, type_coerce

from app.db.columns import SafeText
from app.db.repository import Record

# A JSON list of strings, up to the start of any one of them.
_BEFORE_AN_ITEM = r'^\[("([^"\\]|\\.)*",)*'
_FINAL_FORMS = {"\N{GREEK CAPITAL LETTER SIGMA}": "\N{GREEK SMALL LETTER FINAL SIGMA}"}


@dataclass(frozen=True, kw_only=True)
class DescribedRecord(Record):
    name: str
    description: str = ""
    tags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Search:
    part_of_name: str | None = None
    tags: Sequence[str] = ()

    def conditions(self, table: Table) -> list[ColumnElement[bool]]:
        tags = type_coerce(table.c.tags, SafeText)
        found = [
            tags.regexp_match(_BEFORE_AN_ITEM + re.escape(to_json(tag).decode()))
            for tag in self.tags
        ]
        if self.part_of_name:
            pattern = "".join(map(_in_any_case, self.part_of_name))
            found.append(table.c.name.regexp_match(pattern))
        return found


ANYTHING = Search()


def _in_any_case(letter: str) -> str:
    capital = letter.upper()
    forms = {letter, letter.lower(), capital, capital.lower()}
    forms.add(_FINAL_FORMS.get(capital, letter))
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"
