"""The schema that the migrations build."""

from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.db.database import Database
from app.db.migrate import migrate
from app.db.tables import metadata
from app.settings import Settings


def test_the_migrations_give_the_declared_schema(database_url, tmp_path):
    with closing(
        Database(Settings(database_url=database_url, data_dir=tmp_path))
    ) as database:
        migrate(database)
        with database.reading() as connection:
            assert (
                compare_metadata(MigrationContext.configure(connection), metadata) == []
            )
