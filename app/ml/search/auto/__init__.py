"""The `auto` spec: a portfolio of candidates, then ensemble selection."""
