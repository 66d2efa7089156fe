"""Holding rows out of a fit, and what is measured or chosen on them."""
