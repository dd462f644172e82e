"""Today's Leabra (O'Reilly, Munakata, Frank, Hazy and contributors 2024), with emergent's defaults.

`docs/emergent.md` gives emergent's name for each parameter and variable.
"""
