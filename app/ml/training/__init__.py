"""One whole training job, from a recipe to a model and its summary."""
