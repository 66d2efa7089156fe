"""Runs a request's heavy work in a child process, which can be measured and killed."""
