"""Cells: from text to numbers, dates and labels."""
