"""Which of an upload's options apply to a file that is sent to be scored."""

from collections.abc import Sequence

from app.errors import InvalidInputError
from app.tabular.fields import Field
from app.tabular.options import ReadOptions
from app.tabular.parsing.text import normalize, quote

_READ_AS = {"integer": "number", "text": "category"}
# These tell a dataset's own `options`, which have them even where they are empty.
_ALWAYS_IN_A_DATASETS = {"missing", "types", "like"}


def options_for_scoring(fields: Sequence[Field], options: ReadOptions) -> ReadOptions:
    """Without `types` and `like`, whose work the model does.

    They are refused if they ask for anything else. A dataset's own `options` ask for
    nothing by them: they record how its columns were typed, and spell out the rest.
    """
    if not options.model_fields_set >= _ALWAYS_IN_A_DATASETS:
        _check_types(fields, options)
        if options.like is not None:
            raise InvalidInputError(
                "invalid_request",
                "`like` is for uploads: a model reads a file like its own training "
                "file. Leave it out, or send that dataset's `options` whole.",
                ("options", "like"),
            )
    return options.without_typing()


def _check_types(fields: Sequence[Field], options: ReadOptions) -> None:
    trained = {field.name: field.type for field in fields} if options.types else {}
    for name, asked in options.types.items():
        own = trained.get(normalize(name), asked)
        if _READ_AS.get(own, own) != _READ_AS.get(asked, asked):
            raise InvalidInputError(
                "invalid_request",
                f"The model reads {quote(name)} as `{own}`, so `types` cannot make it "
                f"`{asked}`. Leave it out, or reread the dataset and train again.",
                ("options", "types", name),
            )
