"""Brings a database up to this version's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.db.database import Connection, Database
from app.errors import CoveyError

SCHEMA_LOCK = ":migration"


def migrate(database: Database) -> None:
    """Safe to call from many processes at once: one migrates while the rest wait."""
    with database.writing(SCHEMA_LOCK, long_running=True) as connection:
        revision_of(connection)
        upgrade(connection)


def revision_of(connection: Connection) -> str | None:
    """None for a database that Covey has never used."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None:
        require_known_revision(revision, "database")
    return revision


def require_known_revision(revision: str, noun: str) -> None:
    scripts = ScriptDirectory.from_config(_config()).walk_revisions()
    if revision not in {script.revision for script in scripts}:
        raise CoveyError(
            f"{noun}_too_new",
            f"The {noun} (schema {revision}) was written by a newer version of Covey. "
            "Upgrade Covey to open it.",
        )


def upgrade(connection: Connection, revision: str = "head") -> None:
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def _config() -> Config:
    """The scripts lie beside this module in a wheel, and at the top of a checkout."""
    here = Path(__file__).parent
    packaged = here / "migrations"
    scripts = packaged if packaged.is_dir() else here.parents[1] / "migrations"
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config
