"""Feedforward and feedback inhibition, for the layer and for each pool, and a unit's own."""

from bionet.model.base.layers import Inhibition
from bionet.model.mechanism import Variable

_LAYER = {
    "gain": 1.8,
    "forward_gain": 1.0,
    "feedback_gain": 1.0,
    "offset": 0.1,
    "lag": 1.4,
    "peak_share": 0.0,  # how far the feedforward term follows the largest g_e, and not the mean
}
_POOL = {f"pool_{name}": value for name, value in _LAYER.items()} | {"pool_gain": 0.0}
_SELF_CHANGE = "(self_gain * act - g_self) * clip(dt / ms / self_lag, 0, 1)"


def _level(of: str) -> str:
    """The statements for the layer, or with the prefix `pool_`, for each pool."""
    excited = f"mean(g_e) + {of}peak_share * (max(g_e) - mean(g_e))"
    change = f"({of}feedback_gain * mean(act) - {of}feedback) * clip(dt / ms / {of}lag, 0, 1)"
    forward = f"{of}forward_gain * clip({excited} - {of}offset, 0, 1e30)"
    return f"""
    {of}feedback = {of}feedback + where({of}gain, {change}, 0)
    {of}level = {of}gain * ({forward} + {of}feedback)
    """


FFFB = Inhibition(
    parameters={**_LAYER, **_POOL, "self_gain": 0.0, "self_lag": 1.4},
    bounds={
        **{name: {"ge": 0} for name in (*_LAYER, *_POOL, "self_gain") if "offset" not in name},
        **{name: {"gt": 0} for name in ("lag", "pool_lag", "self_lag")},
    },
    switches=("gain", "peak_share", "pool_gain", "pool_peak_share", "self_gain"),
    for_pools=("pool_gain",),
    variables={
        "level": Variable("layer"),
        "feedback": Variable("layer", "sequence"),
        "pool_feedback": Variable("pool", "sequence"),
        "g_self": Variable("unit", "sequence"),
    },
    statements={
        "trial_start": """
        feedback = retained * feedback
        pool_feedback = where(pool_gain, retained * pool_feedback, pool_feedback)
        g_self = where(self_gain, retained * g_self, g_self)
        """,
        "inhibition": f"""
        {_level("")}
        {_level("pool_")}
        g_self = g_self + where(self_gain, {_SELF_CHANGE}, 0)
        g_i = where(pool_gain, clip(pool_level, level, 1e30), level) + where(self_gain, g_self, 0)
        """,
    },
)
