"""Every feature, timed in Python and as a command: `python -m benchmarks.features`."""
