"""JSON: records, and the forms in which data frames are written."""
