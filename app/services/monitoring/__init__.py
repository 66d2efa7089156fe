"""Records live traffic, raises its alerts, and answers for it."""
