"""Feature transforms: from a table's columns to the features that a learner reads."""
