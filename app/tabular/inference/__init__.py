"""What a column's cells show of its type, locale and distribution."""
