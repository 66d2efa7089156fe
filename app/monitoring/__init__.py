"""What is counted and kept of live predictions, and what is learnt from it."""
