"""Numbers that describe a network: scores, baselines, energy, features and their intervals."""
