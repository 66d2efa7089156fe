"""The `gradient_boosting` spec, which steers the kernels in `kernels.boosting`."""
