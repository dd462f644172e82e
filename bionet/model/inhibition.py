"""Inhibition: statements that set each unit's inhibitory conductance, `g_i`.

They run in each step, after the unit's `input` statements and before its `step`, and may read the
unit's variables. Temporaries are one value per pool. `k` is the number of winners in a pool, and
the point neuron's `g_theta` is the inhibition that would hold a unit at its threshold.
"""

from bionet.model.base.layers import Inhibition
from bionet.model.leabra.inhibition import FFFB
from bionet.model.mechanism import Variable


def _between(low: str, high: str, q: float) -> Inhibition:
    """O'Reilly and Munakata 2000. A larger q inhibits more."""
    statements = f"""
    level = {low}(g_theta, k) + q * ({high}(g_theta, k) - {low}(g_theta, k))
    g_i = where(level < 0, 0, level)
    """
    return Inhibition(parameters={"q": q}, statements={"inhibition": statements})


INHIBITIONS = {
    "kwta": _between("next", "kth", q=0.25),
    "kwta_average": _between("mean_rest", "mean_top", q=0.6),
    # Feedforward and feedback inhibition within each pool. A larger gain is sparser.
    "fffb": Inhibition(
        parameters={"gain": 1.8, "offset": 0.1},
        bounds={"gain": {"ge": 0}},
        variables={"feedback": Variable("pool", "phase")},
        statements={
            "inhibition": """
            feedback = feedback + (mean(act) - feedback) * clip(dt / (1.4 * ms), 0, 1)
            level = gain * (where(mean(g_e) > offset, mean(g_e) - offset, 0) + feedback)
            g_i = where(level < 0, 0, level)
            """
        },
        unit_parameters={"E_l": 0.3, "E_i": 0.25, "theta": 0.5, "gain": 100.0},
    ),
    "leabra_fffb": FFFB,
}
