"""A package, so that its site is stopped as soon as its tests have run."""
