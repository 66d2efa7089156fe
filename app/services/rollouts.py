"""Moving aliases, trying versions out under them, and rolling them back."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field, model_validator

from app.db import aliases, models
from app.db.aliases import (
    DEFAULT_ALIAS,
    LATEST,
    AliasKey,
    AliasRecord,
    Trial,
    split_ref,
)
from app.db.database import Connection
from app.db.idempotency import IdempotentRequest
from app.db.models import ModelRecord
from app.errors import ConflictError, InvalidInputError, NotFoundError, Notice
from app.isolation.pool import Isolate
from app.services.backend import Backend
from app.services.compatibility import compare
from app.spec.base import Strict
from app.spec.values import Share


class AliasRequest(Strict):
    """With `share` or `shadow` the alias stays, and this version goes on trial."""

    share: Share | None = Field(
        default=None, description="The share of requests that this version answers."
    )
    shadow: bool = Field(
        default=False, description="This version scores all requests, and answers none."
    )
    force: bool = Field(
        default=False, description="Go ahead even if the alias's callers would break."
    )

    @model_validator(mode="after")
    def _check_one_trial(self) -> Self:
        if self.shadow and self.share is not None:
            raise ValueError("Give 'share' or 'shadow': a shadow scores every request")
        return self

    @property
    def is_trial(self) -> bool:
        return self.shadow or self.share is not None


@dataclass(frozen=True)
class Rollouts:
    backend: Backend
    workspace: str
    key_name: str

    def list_aliases(self, ref: str) -> list[AliasRecord]:
        """Those of all versions of the model's name."""
        with self.backend.database.reading() as connection:
            name = models.get(connection, self.workspace, ref).name
            return aliases.records(connection, self.workspace, name)

    def set_alias(
        self, ref: str, alias: str, request: AliasRequest, isolate: Isolate
    ) -> ModelRecord:
        """The model. Its warnings end with any about the change."""
        database, workspace = self.backend.database, self.workspace
        # Comparing reads files, so it is done outside the lock, and again if the alias
        # has moved meanwhile.
        while True:
            with database.reading() as connection:
                model = models.get(connection, workspace, ref)
                key = AliasKey(workspace, model.name, alias)
                holder = models.find(connection, workspace, str(key))
            warnings = []
            if holder and holder.id != model.id and not request.force:
                warnings = _require_compatible(key, holder, model, isolate)
            with database.writing(workspace) as connection:
                models.require(connection, workspace, model.id)
                if aliases.holder(connection, key) == (holder and holder.id):
                    self._set(connection, key, holder, model, request)
                    model = models.get(connection, workspace, model.id)
                    update = {"warnings": model.summary.warnings + warnings}
                    return replace(
                        model, summary=model.summary.model_copy(update=update)
                    )

    def remove_alias(self, ref: str, alias: str) -> None:
        with self.backend.database.writing(self.workspace) as connection:
            model = models.get(connection, self.workspace, ref)
            key = AliasKey(self.workspace, model.name, alias)
            if alias in model.aliases:
                aliases.remove(connection, key, self.key_name)
            elif any(trial.alias == alias for trial in model.trials):
                aliases.end_trial(connection, key, self.key_name, "removed")
            else:
                detail = f"'{model.name}@{model.version}' has no alias '{alias}'."
                raise NotFoundError("alias_not_found", detail)

    def roll_back(self, ref: str, idempotent: IdempotentRequest | None) -> ModelRecord:
        """The model that the alias then points at. Having served, it is not checked."""
        key = AliasKey(self.workspace, *split_ref(ref))

        def roll_back(connection: Connection) -> ModelRecord:
            model = models.get(connection, self.workspace, ref)
            if aliases.holder(connection, key) is None:
                detail = f"Name an alias to roll back: '{model.name}@production'."
                raise InvalidInputError("not_an_alias", detail, ("ref",))
            if not aliases.roll_back(connection, key, self.key_name):
                raise ConflictError(
                    "nothing_to_roll_back",
                    f"'{key}' has no trial, and no earlier version that still exists. "
                    "Point it at the version that you want.",
                )
            return models.get(connection, self.workspace, ref)

        return self.backend.create_once(
            self.workspace, idempotent, models.get, roll_back, even_if_full=True
        )

    def _set(
        self,
        connection: Connection,
        key: AliasKey,
        holder: ModelRecord | None,
        model: ModelRecord,
        request: AliasRequest,
    ) -> None:
        if holder is None:
            _require_distinct(connection, key)
        if not request.is_trial:
            aliases.move(connection, key, model.id, self.key_name, forced=request.force)
        elif holder is None or holder.id == model.id:
            raise ConflictError(
                "nothing_to_try_against",
                f"A trial runs beside another version, and '{key}' points at "
                f"{'this one' if holder else 'none'}. Leave out 'share' and 'shadow' "
                "to send it all requests.",
            )
        else:
            trial = Trial(model.id, request.share)
            aliases.start_trial(
                connection, key, trial, self.key_name, forced=request.force
            )


def _require_compatible(
    key: AliasKey, holder: ModelRecord, model: ModelRecord, isolate: Isolate
) -> list[Notice]:
    differences = isolate(compare, holder, model)
    if changes := "; it ".join(differences.breaking):
        raise ConflictError(
            "incompatible_model",
            f"Version {model.version} would break the callers of '{key}', which is "
            f"version {holder.version}: it {changes}. Give it "
            'another alias, or send {"force": true} once the callers are ready.',
        )
    return differences.warnings


def _require_distinct(connection: Connection, key: AliasKey) -> None:
    """A new `Production` would look like a promotion, and be none."""
    if key.alias == DEFAULT_ALIAS:
        return
    in_use = aliases.of_name(connection, key.workspace, key.name)
    for other in (DEFAULT_ALIAS, LATEST, *in_use):
        if other.lower() == key.alias.lower():
            raise InvalidInputError(
                "ambiguous_alias",
                f"'{key.alias}' differs from '{other}' only in case, and would not "
                f"change what '{key.name}@{other}' serves. Write '{other}', or pick "
                "another word.",
                ("alias",),
            )
