"""File formats: from bytes to named columns of raw cells."""
