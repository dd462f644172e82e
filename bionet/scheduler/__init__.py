"""Runs and epochs: training, tests, stopping and scheduled events.

An engine runs the trials, phases and steps within them, and returns to Python only for those that
have callbacks.
"""
