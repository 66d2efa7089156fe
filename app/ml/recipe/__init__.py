"""What a job asks for, checked against its dataset, and what it reports back.

This runs in the API when a job is posted, so it loads no training library.
"""
