"""Covey: a REST service that trains and serves ensemble models."""
