"""Finds a model's features among the columns of a request or file."""

from collections.abc import Iterable, Sequence

from app.errors import InvalidInputError, Location
from app.spec.suggestions import nearest_name
from app.tabular.earlier import EarlierFile
from app.tabular.parsing.text import quote
from app.tabular.readers.source import unique_names

_MAX_NAMES_COMPARED = 2000


def match_columns(
    features: Sequence[str], header: Sequence[str], *, any_case: bool = False
) -> list[int]:
    """The index in `header` of each feature. Raises if one is not there."""
    indices = {name: index for index, name in enumerate(header)}
    if len(indices) == len(header):
        try:
            return [indices[name] for name in features]
        except KeyError:
            pass
    indices = {name: index for index, name in enumerate(unique_names(header))}
    absent = [name for name in features if name not in indices]
    if absent and any_case:
        extra = indices.keys() - features
        folded = {name.casefold(): indices[name] for name in extra}
        if len(folded) == len(extra):
            indices |= {
                n: folded.pop(n.casefold()) for n in absent if n.casefold() in folded
            }
    if absent := [name for name in absent if name not in indices]:
        raise missing_feature_error("The table", absent, indices.keys() - features)
    return [indices[name] for name in features]


def names_by_place(
    width: int, features: Sequence[str], earlier: EarlierFile
) -> list[str]:
    """The columns of a file that has no header, like the model's training file.

    It may have all of that file's columns, all but the target, or only the features.
    """
    columns = list(earlier.columns)
    if width >= len(columns):
        return []
    without_target = [name for name in columns if name != earlier.target]
    only_features = [name for name in columns if name in features]
    for names in (without_target, only_features):
        if len(names) == width:
            return names
    raise InvalidInputError(
        "missing_feature",
        f"The table has no header, and {width} columns. Send the {len(columns)} of the "
        f"training file, with or without its target, or a header that names them.",
    )


def missing_feature_error(
    subject: str, absent: Sequence[str], extra: Iterable[str], loc: Location = ()
) -> InvalidInputError:
    """`extra` holds the names that are no features, of which one may be a typo."""
    near = nearest_name(absent[0], sorted(extra)[:_MAX_NAMES_COMPARED], cutoff=0.4)
    more = f" (and {len(absent) - 1} more)" if absent[1:] else ""
    hint = f" Is {quote(near)} meant to be it?" if near else ""
    return InvalidInputError(
        "missing_feature",
        f"{subject} lacks the feature {quote(absent[0])}{more}.{hint} Send every "
        "feature, with null or an empty cell for a missing value.",
        loc,
    )
