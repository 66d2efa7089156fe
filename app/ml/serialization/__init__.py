"""A model's stored form, and upgrades from earlier formats."""
