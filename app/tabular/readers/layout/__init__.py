"""Finding the table in a sheet or a text file: its header, and its last row."""
