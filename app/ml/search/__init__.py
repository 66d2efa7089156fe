"""Finding a spec: `auto` and `tune`."""
