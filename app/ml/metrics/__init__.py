"""The metrics, and their bootstrap intervals."""
