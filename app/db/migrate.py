"""Brings a database up to this version's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.db.database import Database
from app.errors import CoveyError


def migrate(database: Database) -> None:
    """Safe to call from many processes at once: one migrates while the rest wait."""
    config = Config()
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    known = {s.revision for s in ScriptDirectory.from_config(config).walk_revisions()}
    with database.writing(turn=":migration") as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise CoveyError(
                "database_too_new",
                f"The database (schema {current}) was written by a newer version of "
                "Covey. Upgrade Covey to open it.",
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _scripts() -> Path:
    """Beside this module in a wheel; at the top of a checkout."""
    here = Path(__file__).parent
    packaged = here / "migrations"
    return packaged if packaged.is_dir() else here.parents[1] / "migrations"
