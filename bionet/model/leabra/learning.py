"""XCAL, and the two rules of the hippocampus.

Each says whether a sender `learns` in this trial, and what change is `asked` of a synapse. All
three then normalise it, give it momentum, bound it softly and balance the weights in the same way.
"""

from collections.abc import Mapping
from typing import Any

from bionet.model.base.learning import Rule
from bionet.model.mechanism import Variable

_STEP = """
usual_size = where(normalise, norm * (1 - 1 / norm_trials), usual_size)
size = clip(where(abs(asked) > usual_size, abs(asked), usual_size), norm_min, 1e30)
moment = where(momentum, where(learns, momentum * moment + asked, moment), moment)
step = where(momentum, momentum_rate * moment, asked) * where(normalise, norm_rate / size, 1)
# All of a sender's synapses go on from the largest size among them.
norm = where(normalise, where(learns, clip(max_abs(asked), usual_size, 1e30), norm), norm)
"""
_RISE = "where(balance, increase, 1) * where(soft_bound, 1 - w, 1)"
_FALL = "where(balance, decrease, 1) * where(soft_bound, w, 1)"

# A receiver whose strong weights are too strong, or too weak, finds it easier to go the other way.
_STRONG = "int(effective >= balance_above)"
_BALANCED = "where(balance, where(post_is_target, {0}, where(level < balance_low, {1}, {2})), {0})"
_TOO_LOW = "1 / (1 + balance_low_gain * (balance_low - clip(level, balance_above, 1)))"
_TOO_HIGH = "1 / (1 + balance_high_gain * clip(level - balance_high, 0, 1))"
_BALANCE = f"""
level = where(balance, sum(effective * {_STRONG}) / clip(count({_STRONG}), 1, 1e30), level)
increase = {_BALANCED.format("increase", f"2 - {_TOO_LOW}", _TOO_HIGH)}
decrease = {_BALANCED.format("decrease", _TOO_LOW, f"2 - {_TOO_HIGH}")}
"""

_SHARED = {
    "soft_bound": 1.0,
    **{"normalise": 1.0, "norm_trials": 1000.0, "norm_min": 0.001, "norm_rate": 0.15},
    **{"momentum": 0.9, "momentum_rate": 0.1},
    **{"balance": 0.0, "balance_above": 0.25},
    **{"balance_low": 0.4, "balance_low_gain": 6.0, "balance_high": 0.4, "balance_high_gain": 4.0},
}
_FLAGS = ("soft_bound", "normalise", "balance", "early")
_BOUNDS: dict[str, dict[str, float]] = {
    "momentum": {"ge": 0, "lt": 1},
    "norm_trials": {"ge": 1},
    "norm_min": {"gt": 0},
    "reversal": {"gt": 0, "le": 1},
    **{name: {"ge": 0, "le": 1} for name in (*_FLAGS, "correction_share")},
}


def _rule(asking: str, parameters: Mapping[str, float], **more: Any) -> Rule:
    parameters = {**_SHARED, **parameters}
    return Rule(
        f"learns * step * where(step > 0, {_RISE}, {_FALL})",
        bias="0",
        is_bounded=True,
        usual_rate=0.04,
        period=10,
        parameters=parameters,
        bounds={name: _BOUNDS.get(name, {"ge": 0}) for name in parameters},
        switches=tuple(x for x in (*_FLAGS, "momentum", "error", "adaptive") if x in parameters),
        variables={
            "learns": Variable("sender", "trial", is_often_zero=True),
            "usual_size": Variable("sender", "trial"),
            "norm": Variable("sender", "run"),
            "moment": Variable("synapse", "run"),
            "level": Variable("receiver", "run"),
            "increase": Variable("receiver", "run", start="1"),
            "decrease": Variable("receiver", "run", start="1"),
        },
        statements={"learning": asking + _STEP, "periodic": _BALANCE},
        **more,
    )


def _check_mark(threshold: str) -> str:
    """XCAL's function: it falls from 0 with the synapse's activity, and then rises through 0."""
    falling = "together * ((reversal - 1) / reversal)"
    rising = f"where(together > reversal * {threshold}, together - {threshold}, {falling})"
    return f"where(together < least_activity, 0, {rising})"


_TOGETHER = "together = pre_avg_recent * post_avg_recent"
_BCM = f"(hebbian + adaptive * post_hebbian_rate) * {_check_mark('post_avg_long')}"
_CHECK_MARK = {
    "error": 1.0,
    "hebbian": 0.0,  # a constant rate for the BCM term
    "adaptive": 1.0,  # the factor on the rate that each receiver works out for that term
    "reversal": 0.1,
    "least_activity": 0.0001,
}

XCAL = _rule(
    f"""
    learns = int(pre_avg_short >= least_sender or pre_avg_medium >= least_sender)
    {_TOGETHER}
    expectation = pre_avg_medium * post_avg_medium
    asked = learns * (error * {_check_mark("expectation")} + {_BCM})
    """,
    {**_CHECK_MARK, "least_sender": 0.01},
    source="O'Reilly, Munakata, Frank, Hazy and contributors 2024, chapter 4",
    needs_error="error > 0 and hebbian == 0",
)

_IN_HIPPOCAMPUS = {"normalise": 0.0, "momentum": 0.0}

HIP_ENCODER = _rule(
    f"""
    learns = 1
    {_TOGETHER}
    asked = error * (pre_plus * post_plus - pre_encode * post_encode) + {_BCM}
    """,
    {**_CHECK_MARK, **_IN_HIPPOCAMPUS},
    source="Ketz, Morkonda and O'Reilly 2013",
    needs_error="error > 0 and hebbian == 0",
)
"""The plus phase against the first quarter, in which CA1 has input from the cortex alone."""

HIP_CHL = _rule(
    """
    learns = int(pre_last_activity >= least_sender)
    contrast = pre_plus * post_plus - where(early, pre_encode * post_encode, pre_minus * post_minus)
    lift = 0.5 / clip(0.5 + correction_share * (pre_expected - 0.5), least_sender, 1e30)
    bounded = contrast * where(contrast > 0, 1 - w, w)
    asked = learns * (hebbian * post_plus * (lift * pre_plus - w) + (1 - hebbian) * bounded)
    """,
    {"hebbian": 0.001, "correction_share": 0.4, "least_sender": 0.001, "early": 0.0}
    | {**_IN_HIPPOCAMPUS, "soft_bound": 0.0},  # both terms have their own bounds
    source="Ketz, Morkonda and O'Reilly 2013",
    needs_error="hebbian == 0",
)
"""Contrastive Hebbian learning mixed with CPCA. If `early`, its minus phase is `encode`."""
