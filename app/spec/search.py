"""The specs that stand only at a job's root, and resolve to a tree of ordinary ones."""

from typing import Annotated, Any, Literal

from pydantic import Field

from app.errors import InvalidInputError, Location
from app.spec.node import Node, Shape
from app.spec.nodes import AnyNode, Spec
from app.spec.space_checks import SpaceChecker
from app.spec.spaces import MOST_DIMENSIONS, Space, default_space
from app.spec.values import Members

Seconds = Annotated[float, Field(ge=0.1, le=7 * 86_400, strict=True)]


class AutoSpec(Node):
    """The best ensemble of unlike members that can be found in the time."""

    keeps_monotone = True

    type: Literal["auto"]
    time_budget_s: Seconds = Field(
        default=60, description="How many seconds to search for."
    )


class TuneSpec(Node):
    """A search for the best parameters of another spec, at any depth."""

    keeps_monotone = True

    type: Literal["tune"]
    estimator: Spec
    space: Space | None = Field(
        default=None,
        description="What to try, by each parameter's path from 'estimator', such as "
        "'estimators.0.max_depth'. By default, the main parameters that are not given.",
    )
    n_trials: Members = Field(default=40, description="The most settings to try.")
    time_budget_s: Seconds | None = Field(
        default=None, description="How many seconds to search for."
    )

    def _settle(self, shape: Shape, loc: Location) -> dict[str, Any]:
        resolved = self.estimator.resolved(shape, (*loc, "estimator"))
        levels = (vars(node).get("quantile") for node in resolved.walk())
        if any(levels) and not shape.quantiles:
            detail = (
                "To tune the 'quantile' loss, set the job's 'objective' to 'quantile' "
                "and list its level in 'quantiles'."
            )
            raise InvalidInputError("invalid_spec", detail, (*loc, "estimator"))
        space = self.space or default_space(self.estimator, resolved, shape)
        if not space:
            self._refuse("space", loc, "'estimator' leaves no parameter open to tune")
        if len(space) > MOST_DIMENSIONS:
            reason = f"'estimator' leaves over {MOST_DIMENSIONS} parameters open"
            self._refuse("space", loc, f"{reason}; list those to tune")
        SpaceChecker(resolved, shape).check(space, (*loc, "space"))
        return {"space": space}


Search = AutoSpec | TuneSpec
type RootSpec = Annotated[AnyNode | Search, Field(discriminator="type")]
