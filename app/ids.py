"""Identifiers that say what they name, and sort in the order they were made."""

import secrets
import time
from typing import Literal

Prefix = Literal[
    "ds", "job", "mdl", "key", "evt", "counts", "whk", "dlv", "req", "files"
]

MODEL_ID_PATTERN = r"mdl_[0-9a-f]{26}"


def new_id(prefix: Prefix) -> str:
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"
