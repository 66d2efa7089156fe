"""The rows that fits learn from: values, bins, targets and weights."""
