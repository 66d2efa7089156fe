"""Finding what ties a table's rows together: a clock, ids that repeat, and copies."""
