"""A seeded fuzz of the parsers and of job checking, through HTTP."""
