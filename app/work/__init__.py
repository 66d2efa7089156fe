"""What the service and the worker processes say to each other."""
