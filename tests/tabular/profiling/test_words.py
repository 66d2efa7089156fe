"""Which strings are free text, which are phrases, and which are plain labels."""

import uuid
from dataclasses import replace

import numpy as np
import pytest

from app.ml.recipe.options import TrainingOptions
from app.ml.recipe.resolving import resolve
from app.tabular.profiling.words import Strings
from tests.support.samples import with_stored
from tests.support.texts import LANGUAGES, reviews, salaries

NUMBERS = range(300)


def kind_of(cells):
    distinct = list(dict.fromkeys(cells))
    return Strings(distinct, len(distinct), len(cells)).kind


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        *((reviews(300, 0, language)["review"], "text") for language in LANGUAGES),
        (reviews(5)["review"], "text"),
        (reviews(30)["review"] * 50, "text"),
        (salaries(["Junior", "Senior", "Chief"])["title"], "phrases"),
        ([f"First{n} Last{n}" for n in NUMBERS], "phrases"),
        ([f"red|cotton|sale|size{n}" for n in NUMBERS], "text"),
        ([f"{chr(0x1F300 + n)} 👍 ✅ 🎉" for n in NUMBERS], "text"),
        (["Strongly agree with it", "Do not agree at all"] * 100, "labels"),
        ([str(uuid.UUID(int=n**20 % 2**128)) for n in NUMBERS], "labels"),
        ([f"user.{n}@example.com" for n in NUMBERS], "labels"),
        ([f"+1 555 010 {n:04}" for n in NUMBERS], "labels"),
        ([f"Store {n}" for n in NUMBERS], "labels"),
    ],
)
def test_strings_are_told_apart(cells, kind):
    assert kind_of(cells) == kind


def test_a_dataset_that_was_stored_without_the_type_is_read_as_text():
    def recipe(table):
        assert table.columns[0].type == "text"
        old = table.columns[0].model_copy(update={"type": "category"})
        profile = table.profile.model_copy(
            update={"columns": [old, *table.columns[1:]]}
        )
        return resolve(TrainingOptions(target="y"), replace(table, profile=profile))

    names = [f"First{n} Last{n}" for n in range(600)]
    found = with_stored(reviews() | {"name": np.array(names)}, recipe)
    assert found.worded == {"review": "text"}
    assert [(w.code, w.column) for w in found.warnings] == [
        ("identifier_column", "name")
    ]
