"""Claims jobs and runs them in warm processes."""
