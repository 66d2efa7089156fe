"""From an opened file to a stored dataset."""
