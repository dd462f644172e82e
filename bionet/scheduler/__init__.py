"""The scheduler owns time: run, epoch, trial, phase, step.

Runs and epochs are here. Trials, phases and steps are the loops of the generated module
(`engines/templates`), which run compiled unless someone listens to an event within them.
"""
