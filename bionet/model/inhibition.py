"""Inhibition within a pool: statements that give every unit of the pool the same `g_i`.

They read summaries of the pool's units: `mean_<variable>`, and of `g_theta` (the inhibition that
would hold a unit at its threshold) `kth` and `next`, the k-th and (k+1)-th largest, and `top` and
`rest`, the means of the k largest and of the others. Lesioned units count in none of these. `dt` is
the step in ms.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Inhibition:
    statements: str
    parameters: Mapping[str, float]
    state: tuple[str, ...] = ()
    """Values that a pool keeps from step to step. They start each phase at zero."""
    unit_parameters: Mapping[str, float] = field(default_factory=dict)
    """The defaults of the units for which the constants were chosen."""


INHIBITIONS = {
    # O'Reilly and Munakata 2000. A larger q inhibits more.
    "kwta": Inhibition("g_i = next + q * (kth - next)", {"q": 0.25}),
    "kwta_average": Inhibition("g_i = rest + q * (top - rest)", {"q": 0.6}),
    # Feedforward and feedback inhibition, as in today's emergent. A larger gain is sparser.
    "fffb": Inhibition(
        """
        feedback = feedback + (mean_act - feedback) * clip(dt / 1.4, 0, 1)
        g_i = gain * (where(mean_g_e > offset, mean_g_e - offset, 0) + feedback)
        """,
        {"gain": 1.8, "offset": 0.1},
        state=("feedback",),
        unit_parameters={"E_l": 0.3, "E_i": 0.25, "theta": 0.5, "gain": 100.0},
    ),
}
