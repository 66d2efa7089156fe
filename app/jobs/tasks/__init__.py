"""What a worker process runs: storage in, storage out, and no database."""
