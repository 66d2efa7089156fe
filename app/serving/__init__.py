"""The prediction path: cached models, keys and refs, with no query per request."""
