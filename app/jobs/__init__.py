"""Background jobs: what is queued, who claims it, and what runs it."""
