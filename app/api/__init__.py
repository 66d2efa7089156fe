"""Routes, access and errors: the only FastAPI."""
