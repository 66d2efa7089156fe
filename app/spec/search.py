"""The specs that may stand at the root of a job."""

from app.spec.nodes import Spec

RootSpec = Spec
