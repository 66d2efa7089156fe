"""The two kinds of prediction."""

from typing import Literal

Task = Literal["classification", "regression"]
