"""Telling ids and codes from quantities, which only a column's name can do."""

import re

from app.ml.recipe.whole_numbers import task_by_name
from app.tabular.columns import Column
from app.tabular.parsing.text import words_of

# New people always come. A few things with many rows each, such as regions, are all
# that there are.
_FEWEST_PEOPLE, _FEWEST_THINGS, _MOST_ROWS_OF_A_THING = 10, 20, 200
_MOST_DISTINCT = 0.95

# Patterns match a whole name, as its words in lower case with spaces between them.
_PEOPLE = (
    "customer|cust|client|user|patient|subject|participant|respondent|person|member"
    "|employee|student|subscriber|player|driver|speaker|author"
)
_THINGS = (
    "account|policy|contract|store|shop|product|item|sku|device|machine|engine|unit"
    "|sensor|vehicle|school|hospital|household|company|firm|merchant|seller|vendor"
)
_ENTITY = f"({_PEOPLE}|{_THINGS})"
_ID = "(id|uid|uuid|guid|pk)"
_ENTITY_ID = re.compile(
    rf"(.* )?{_ID}|{_ID} .*|(.* )?{_ENTITY} ?({_ID}|no|nr|nbr|num|number|#|key)"
    rf"|{_ENTITY} (code|name)|{_PEOPLE}|store|shop|item|sku|device|firm|merchant"
    r"|(p|c|s|hh)id"
)
# Under these names, numbers may as well be amounts.
_ENTITY_TEXT = re.compile(rf"{_ENTITY}|session|e ?mail( address)?")
_PERSON = re.compile(rf"\b({_PEOPLE}|e ?mail)(id)?\b")
_CODE = re.compile(r"(.* )?(zip|zipcode|postcode|postalcode|plz|fips|code|key)")
# As in "lines of code" or "orders per id"; and "date_key", which is in order of time.
_NO_LABEL = re.compile(
    r"(n|num|count|total) .*|.* (of|per) .*"
    r"|(.* )?(date|time|hour|day|week|month|quarter|year|period) (id|key|code)"
)

_ROW_ID_FIRST = re.compile(r"id|idx|pk|uid|unnamed")
# Some of these count things when they come first, as in "num_words" or "order_total".
_ROW_ID_LAST = re.compile(
    r".*id|idx|index|key|pk|row(num|names?)?|order|serial|seq|no|nr|num|number|#"
)
_ORDINARY_WORD = re.compile(r".*(paid|acid|fluid|grid|lipid|liquid|solid)|aid|bid|mid")


def is_repeated_id(column: Column, rows: int) -> bool:
    """Whether the column says whom or what a row is about, and new ones may come."""
    is_text = column.type == "category" and _matches(_ENTITY_TEXT, column.name)
    if not is_text and not (_can_label(column) and _matches(_ENTITY_ID, column.name)):
        return False
    fewest = max(_FEWEST_THINGS, rows / _MOST_ROWS_OF_A_THING)
    fewest = _FEWEST_PEOPLE if is_person_id(column) else fewest
    return fewest <= column.distinct < _MOST_DISTINCT * (rows - column.missing)


def is_person_id(column: Column) -> bool:
    return bool(_PERSON.search(" ".join(words_of(column.name))))


def is_numeric_code(column: Column) -> bool:
    """Whether the column's numbers are only labels, as ids and postcodes are."""
    if column.holds_strings or not _can_label(column):
        return False
    return _matches(_ENTITY_ID, column.name) or _matches(_CODE, column.name)


def names_a_row_id(name: str) -> bool:
    """For a column of whole numbers that all differ, where a weaker hint is enough."""
    if not (words := words_of(name)):
        return False
    first, last = words[0], words[-1]
    if _ROW_ID_FIRST.fullmatch(first):
        return True
    return bool(_ROW_ID_LAST.fullmatch(last)) and not _ORDINARY_WORD.fullmatch(last)


def _can_label(column: Column) -> bool:
    """A data frame turns whole numbers into floats once they have a gap."""
    if column.type == "number":
        return all(float(end or 0).is_integer() for end in (column.min, column.max))
    return column.type in ("integer", "category")


def _matches(pattern: re.Pattern[str], name: str) -> bool:
    words = " ".join(words_of(name))
    if not pattern.fullmatch(words) or _NO_LABEL.fullmatch(words):
        return False
    # `id_cliente` is an id, and `id_score` a score.
    return not (words.startswith("id ") and task_by_name(name) == "regression")
