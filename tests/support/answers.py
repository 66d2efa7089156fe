"""Compares an answer with the one that an earlier version gave."""

import pytest


def assert_holds(now, then, path="answer"):
    """Later versions may add fields, and may round the last bits differently."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{path} has lost '{name}'"
            assert_holds(now[name], value, f"{path}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), f"{path} is {now!r}, and was {then!r}"
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}[{index}]")
    else:
        expected = pytest.approx(then, rel=1e-9) if type(then) is float else then
        assert now == expected, f"{path} is {now!r}, and was {then!r}"
