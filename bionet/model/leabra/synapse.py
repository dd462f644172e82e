"""Leabra's weights, which lie within [0, 1], and the scale of a projection."""

from dataclasses import replace

from bionet.model.base.learning import Synapse

CONTRASTED = Synapse(
    parameters={"contrast": 6.0, "offset": 1.0},
    bounds={"contrast": {"gt": 0, "le": 16}, "offset": {"gt": 0}},
    # 1 / (1 + (offset (1 - w) / w)^contrast), written so that w = 0 is safe
    effective="w**contrast / (w**contrast + offset**contrast * (1 - w)**contrast)",
    inverse="offset * effective**(1/contrast) / "
    "(offset * effective**(1/contrast) + (1 - effective)**(1/contrast))",
    error="change * where(change > 0, 1 - w, w)",
    # A sparse sender would leave every weight small; this lifts them towards 0.5.
    correction="0.5 / (0.5 + 0.4 * (pre_expected - 0.5))",
    limits=(0.0, 1.0),
    start=(0.25, 0.75),
)
"""What today's weights share with those of Emergent 4."""

SYNAPSE = replace(
    CONTRASTED,
    statements={
        # A count that is a half, to within rounding, goes upward in either precision.
        "phase_start": """
        in_layer = pre_expected * senders
        in_layer = clip(int(in_layer + 0.500000001), 1, 1e30)
        connected = pre_expected * fan_in
        connected = clip(int(connected + 0.500000001), 1, 1e30)
        connected = clip(connected + 2, 1, int(clip(fan_in, 1, in_layer)))
        active = where(fan_in == senders, in_layer, connected)
        """
    },
    scale="gain / active",
    starts_symmetric=True,
)
"""A projection is divided by the number of its senders that a unit expects to be active."""
