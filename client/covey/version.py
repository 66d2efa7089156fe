"""The release's number, for the client and the server."""

__version__ = "0.2.0"
