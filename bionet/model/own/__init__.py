"""Units, inhibition and rules that a graph file writes out, turned into mechanisms.

Every formula passes `model.syntax`, and every name is replaced by one of ours.
"""
