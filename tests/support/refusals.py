"""Expecting one of Covey's own errors."""

from contextlib import contextmanager

import pytest

from app.errors import CoveyError


@contextmanager
def refused(code, match=None):
    """Like `pytest.raises`, for the error with this code."""
    with pytest.raises(CoveyError, match=match) as raised:
        yield raised
    assert raised.value.code == code, f"{raised.value.code}: {raised.value}"
