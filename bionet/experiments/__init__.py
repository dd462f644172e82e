"""Many networks at once: sweeps, tuning and the papers' studies."""
