"""The kinds of mechanism: what a unit, an inhibition, a rule and a synapse each declare."""
