"""The science as data: units, inhibition, plasticity and protocols. Nothing here runs a network."""
