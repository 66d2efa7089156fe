"""Choosing a prediction's media types, and parsing its JSON."""

import pytest

from app.api.formats import JSON, media_types, parse_json
from tests.support.refusals import refused


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        (None, JSON),
        (b"application/x-www-form-urlencoded", JSON),
        (b"Text/CSV; charset=utf-8", "text/csv"),
    ],
)
def test_a_body_is_json_unless_it_is_said_to_be_a_table(header, sent):
    assert media_types(header, None) == (sent, JSON)


def test_an_unknown_content_type_is_refused_with_the_known_ones():
    with refused("unsupported_media_type", "text/csv"):
        media_types(b"text/xml", None)


@pytest.mark.parametrize(
    ("accept", "wanted"),
    [
        (b"*/*", JSON),
        (b"text/html, text/csv;q=0.1", "text/csv"),
        (b"text/csv;q=0.5, application/json", JSON),
        (b"text/csv, application/json", "text/csv"),
        (b"text/csv;q=0", JSON),
    ],
)
def test_the_answer_takes_the_most_wanted_type_that_can_be_written(accept, wanted):
    assert media_types(None, accept) == (JSON, wanted)


def test_bare_nan_is_a_gap_and_strings_that_spell_it_are_left_alone():
    body = rb'[NaN, "NaN", "a \" NaN", -Infinity]'
    assert parse_json(body) == [None, "NaN", 'a " NaN', "-Infinity"]


@pytest.mark.parametrize("body", [b"", b"[1,", b"[NaN,"])
def test_a_body_that_is_not_json_is_refused(body):
    with refused("malformed_json"):
        parse_json(body)
