"""CSV, TSV and other text in which a delimiter separates the cells."""
