"""Learning rules, and the synapses that they act on.

A rule is a formula over `pre_<phase>` (the sender), `post_<phase>` (the receiver) and `w`. The
protocol says which of its phases are `minus` and `plus` for each projection. `pre_<variable>` and
`post_<variable>` are a unit's other variables, as the trial left them. A rule's own variables are
brought up to date by its `learning` statements, before its change is worked out. Every update of a
trial uses the activities from before any of them.
"""

from dataclasses import replace

from bionet.model.base.learning import CPCA, Rule
from bionet.model.leabra import learning as leabra
from bionet.model.leabra.synapse import CONTRASTED
from bionet.model.mechanism import Variable

RULES = {
    "generec": Rule(
        "pre_minus * (post_plus - post_minus)",
        source="O'Reilly 1996; Csiba 2014, eq. 14",
    ),
    "midpoint": Rule(
        "(pre_minus + pre_plus) / 2 * (post_plus - post_minus)",
        source="O'Reilly 1996; Csiba 2014, eq. 15",
    ),
    "symmetric": Rule(
        "pre_minus * post_plus + pre_plus * post_minus - 2 * pre_minus * post_minus",
        source="O'Reilly 1996; Csiba 2014, eq. 16, which misprints the second term's sign",
    ),
    "chl": Rule(
        "pre_plus * post_plus - pre_minus * post_minus",
        source="Movellan 1990; Csiba 2014, eq. 17",
    ),
    "cpca": Rule(
        CPCA,
        source="O'Reilly and Munakata 2000; Saifullah, Kovordanyi and Roy, eq. 1",
        bias="0",
        error_driven=False,
    ),
    "bcm": Rule(
        "pre_plus * post_plus * (post_plus - theta)",
        source="Bienenstock, Cooper and Munro 1982, with Intrator and Cooper's (1992) threshold",
        bias="0",
        error_driven=False,
        usual_rate=0.01,  # the weights must move more slowly than the threshold, or they run away
        parameters={"trials": 50.0},
        bounds={"trials": {"ge": 1}},
        variables={"theta": Variable("receiver", "run", start="0.1")},
        statements={"learning": "theta = theta + (post_plus**2 - theta) / trials"},
    ),
    "ubal": Rule(
        "pre_plus * (post_plus - post_minus)",
        source="Malinovská, Malinovský and Farkaš 2018",
    ),
    "perceptron": Rule(
        "pre_minus * ((post_plus - post_minus) * post_minus * (1 - post_minus))",
        source="Csiba 2014, eq. 4: the continuous perceptron",
        bias="(post_plus - post_minus) * post_minus * (1 - post_minus)",
    ),
    "xcal": leabra.XCAL,
    "hip_encoder": leabra.HIP_ENCODER,
    "hip_chl": leabra.HIP_CHL,
}


BOUNDED = replace(
    CONTRASTED,
    parameters={"contrast": 6.0, "offset": 1.25},
    variables={"sender_activity": Variable("sender_pool", "trial")},
    statements={"learning": "sender_activity = mean(pre_plus)"},
    scale="gain / pre_expected",
    gated="int(sender_activity >= 0.001) * int(post_minus > 0.01 or post_plus > 0.01) * change",
    bias="change * int(abs(change) >= 0.1)",
)
"""Leabra's weights, as in Emergent 4 (O'Reilly and Munakata 2000)."""
