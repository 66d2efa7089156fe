"""Calling a webhook: which addresses may be called, and the signed request."""
