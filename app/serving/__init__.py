"""What answers a prediction without asking the database."""
