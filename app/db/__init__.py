"""Tables, queries and the job queue: the only SQLAlchemy."""
