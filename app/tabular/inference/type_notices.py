"""What a user should know of how a column was typed."""

from collections.abc import Iterator

from app.errors import Notice
from app.tabular.fields import Field
from app.tabular.inference.column_types import has_codes
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.parsing.dates import full_year
from app.tabular.parsing.numbers import EXACT_INTEGERS, Mark
from app.tabular.parsing.text import quote


def type_notices(
    column: Field, evidence: TypeEvidence, *, chosen: bool
) -> Iterator[Notice]:
    """`chosen` is whether an option decided the type."""
    found, numbers, name = {}, evidence.numbers, column.name
    if column.type == "category" and not chosen and (why := _why_category(evidence)):
        found["mixed_column"] = f"is read as a category: {why}"
    if column.type == "integer" and numbers.largest >= EXACT_INTEGERS:
        found["large_integers"] = (
            "has integers beyond 2^53. They are stored exactly, but models see 15 "
            "digits of them. If they are codes, make it a category in `types`."
        )
    if column.type == "number" and {Mark.POINT, Mark.COMMA} <= numbers.marks:
        found["mixed_decimal_marks"] = "has decimal points and decimal commas."
    if (latest := column.spelling.latest_year) and evidence.dates.short_years:
        years = [full_year(year, latest) for year in evidence.dates.short_years]
        span = " to ".join(map(str, sorted({min(years), max(years)})))
        found["two_digit_years"] = (
            f"has two-digit years. They are taken to stand last, as {span}. The "
            "`latest_year` option sets their century."
        )
    for code, text in found.items():
        yield Notice(code=code, message=f"Column {quote(name)} {text}", column=name)


def _why_category(evidence: TypeEvidence) -> str | None:
    """If most cells look like values."""
    numbers, dates = evidence.numbers, evidence.dates
    values = max(numbers.units.total(), dates.count)
    if evidence.has_words_only or values <= evidence.words:
        return None
    if not evidence.nonconforming:
        # That 007 is a code surprises nobody.
        is_plain = not (
            numbers.fractions or numbers.phone_numbers or numbers.bare_exponents
        )
        if values == dates.count or is_plain:
            return None
        return (
            "its numbers are written as codes are, with a leading 0 or +, or an E. If "
            "they are quantities, make it a number in the `types` option."
        )
    others = sorted(evidence.distinct_words) or sorted(filter(None, numbers.units))
    listed = ", ".join(map(quote, others[:3])) or "another type"
    kind = "dates" if values == dates.count else "numbers"
    if has_codes(evidence):
        return (
            f"most of its cells look like {kind}, but many are codes, such as {listed}."
        )
    return (
        f"most of its cells are {kind}, but others have {listed}. If those stand for "
        "no value, list them in the `missing` option."
    )
