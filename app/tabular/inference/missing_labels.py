"""Which words in a category or text column stand for a missing value."""

from collections.abc import Collection, Iterator

from app.errors import Notice
from app.tabular.inference.evidence import TypeEvidence
from app.tabular.options import ReadOptions
from app.tabular.parsing.missing import DOUBTFUL_MARKERS, MACHINE_MARKERS
from app.tabular.parsing.text import quote


def find_missing_labels(
    column: TypeEvidence, gaps_among_values: Collection[str], options: ReadOptions
) -> list[str]:
    """`gaps_among_values` are the words that the file's numbers and dates have."""
    return [
        word
        for word in _open_words(column, options)
        if word in MACHINE_MARKERS
        or (
            word.lower() in DOUBTFUL_MARKERS
            and word in gaps_among_values
            and not (word.isalpha() and word.isupper() and _has_capital_codes(column))
        )
    ]


def find_machine_markers(options: ReadOptions) -> list[str]:
    """The words that are missing in any column that has them."""
    return sorted(MACHINE_MARKERS - _kept_words(options))


def missing_label_notices(
    name: str, column: TypeEvidence, missing: Collection[str], options: ReadOptions
) -> Iterator[Notice]:
    words = _open_words(column, options)
    if dropped := [word for word in words if word in missing]:
        message = (
            f"Column {quote(name)} has {_listed(column, dropped)}, read as missing. To "
            "keep such a text as a label, list it in the `not_missing` option."
        )
        yield Notice(code="label_read_as_missing", message=message, column=name)
    doubtful = [w for w in words if w == "None" or w.lower() in DOUBTFUL_MARKERS]
    if kept := [word for word in doubtful if word not in missing]:
        message = (
            f"Column {quote(name)} has {_listed(column, kept)}, kept as a label. If "
            "such a text stands for no value, list it in the `missing` option."
        )
        yield Notice(code="label_may_be_missing", message=message, column=name)


def _open_words(column: TypeEvidence, options: ReadOptions) -> list[str]:
    return sorted(column.gaps.keys() - _kept_words(options))


def _kept_words(options: ReadOptions) -> set[str]:
    # Where the bare words are gaps, those that arrive as text were quoted.
    return {*options.not_missing, *(("NA", "NULL") if options.unquoted_missing else ())}


def _has_capital_codes(column: TypeEvidence) -> bool:
    """Beside EU and US, NA is North America."""
    labels = column.filled - column.gaps.total()
    are_answers = column.distinct_words <= {"YES", "NO"}
    return column.capital_codes >= 0.5 * labels and not are_answers


def _listed(column: TypeEvidence, words: list[str]) -> str:
    count = sum(column.gaps[word] for word in words)
    return f"{', '.join(map(quote, words[:5]))} in {count:,} row{'s' * (count > 1)}"
