"""The losses that learners minimise, each with its link function."""
