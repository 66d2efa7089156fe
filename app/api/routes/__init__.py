"""One module of thin endpoints for each resource."""
