"""What a process needs of its machine: resource limits, allocator, caches and logs."""
