"""What users may ask to have trained: the recursive spec and a job's options."""
