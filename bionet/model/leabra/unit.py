"""The unit of today's Leabra: a rate code on the excitatory conductance, with running averages.

A trial is one settling. The state goes on from phase to phase, and decays between trials.
"""

from bionet.model.base.layers import Timing, UnitModel
from bionet.model.leabra.synapse import SYNAPSE
from bionet.model.mechanism import Variable


def _noisy_xx1(rate: str, x: str) -> str:
    """x / (x + 1) with a gain, joined by a straight line to a sigmoid foot below the threshold."""
    return f"""
    {rate}_x = clip({x}, 0.01, 1e30)
    {rate}_u = gain * {rate}_x * clip(0.9 + {rate}_x * (0.01 / smoothing), 0.9, 1)
    {rate}_top = {rate}_u / ({rate}_u + 1)
    {rate}_line = foot / 2 + 100 * {x} * ({rate}_top - foot / 2)
    {rate}_z = {x} * (3 / smoothing)
    {rate}_tail = where({rate}_z < -50, 0, foot * (1 / (1 + exp(-clip({rate}_z, -50, 0)))))
    {rate} = where({x} < 0, {rate}_tail, where({x} < 0.01, {rate}_line, {rate}_top))
    """


def _potassium(speed: str) -> str:
    """One of the three sodium-gated potassium conductances."""
    opening = f"adaptation_rate * act * {speed}_rise * ({speed}_max - g_{speed}) / ms"
    change = f"(1 - clamped) * ({opening} - g_{speed} / tau_{speed})"
    return f"dg_{speed}/dt = where(adaptation, {change}, 0)"


_NOISE = "(g_e_noise + V_noise + act_noise)"
_SEND = "sent = where(act > send_above, where(abs(act - sent) > send_change, act, sent), 0)"
_EXPECTED = "where(fixed_activity, expected_activity, activity_factor * average_activity)"

_TRIAL_START = f"""
is_target = is_output
# The floating threshold of BCM, and the rate of Hebbian learning that follows it
risen = clip(avg_long + (long_gain * avg_medium - avg_long) / long_trials, long_min, 1e30)
avg_long = where(learning, risen, avg_long)
hebbian_rate = (hebbian_max - hebbian_min) / (long_gain - long_min) * (avg_long - long_min)
hebbian_rate = hebbian_rate * where(error_modulated, modulation, 1)
# The share of active units that receivers expect. The first trial moves it half of the way.
earlier_expected = {_EXPECTED}
pace = where(average_activity == expected_activity, 1 / first_trials, 1 / activity_trials)
pace = pace * learning * int(last_activity >= 0.0001)
average_activity = average_activity + pace * (last_activity - average_activity)
expected = {_EXPECTED}
retained = 1 - decay
# What has all but gone becomes 0, since processors are slow with numbers that nearly underflow.
act = where(abs(act) > 1e-20, retained * act, 0)
act_unadapted = where(act_unadapted > 1e-20, act_unadapted, 0)
g_e = retained * g_e
g_synaptic = retained * g_synaptic
g_k = retained * g_k
V = V_start + retained * (V - V_start)
for_trial = where(noise_each_step, 0, where(uniform_noise, 2 * trial_uniform - 1, trial_normal))
steady = where({_NOISE}, for_trial, steady)
"""

# Where gains change within a trial, every unit sends its activity afresh in each phase.
_PHASE_START = """
act_before = act
sent = where(rescaled, 0, sent)
"""

# A target is clamped in the course of the plus phase's first step, and an input before its first.
_INTERVENTION = f"""
foot = 0.33 * (gain * smoothing) ** 0.8
clamped = int(hold >= 1) * where(soft_clamp, int(soft_clamp * alive == 0), 1)
softly = int(hold >= 1) - clamped
external = held * where(hold < 1, hold, softly * soft_clamp * where(clamp_share, clamp_share, 1))
at_once = clamped * where(imposed, 1, 1 - resumes)
first_shown = where(late_clamp, where(late_clamp * (1 - imposed), last_held, held), held)
first_shown = alive * clip(first_shown + act_noise * steady, 0, clamp_max)
act = where(at_once, first_shown + alive * {_NOISE} * steady, act)
{_SEND}
"""

_INPUT = """
drawn = sqrt(dt / ms) * where(uniform_noise, 2 * step_uniform - 1, step_normal)
random = alive * (steady + noise_each_step * drawn)
net = net * (1 - clamp_share * softly) + external
# Here g_i is what inhibitory projections bring. The layer's inhibition then takes its place.
dg_e/dt = (net - g_e) / tau_g
dg_synaptic/dt = (g_i - g_synaptic) / tau_g
g_e = g_e + g_e_noise * random
g_synaptic = clip(g_synaptic, 0, 1e30)
g_i = 0
"""

_STEP = f"""
g_i = g_i + g_synaptic
excitation = gbar_e * g_e
inhibition = gbar_i * g_i
potassium = adaptation * g_k * (E_k - V)
flowing = excitation * (E_e - V) + g_l * (E_l - V) + inhibition * (E_i - V) + potassium
current = where(clamped, 0, flowing)
dV/dt = current / tau
V = clip(V + V_noise * random, 0, 2)
# The rate follows the excitation beyond what would hold V at the threshold, except at its onset.
surplus = excitation - (inhibition * (E_i - theta) + g_l * (E_l - theta)) / (theta - E_e)
is_onset = int(act < onset and V <= theta)
above = where(is_onset, V - theta, surplus)
adapted = where(is_onset, V - theta, surplus - adaptation * g_k * (E_k - theta) / (theta - E_e))
{_noisy_xx1("unadapted_rate", "above")}
{_noisy_xx1("adapted_rate", "adapted")}
firing = where(adaptation, adapted_rate, unadapted_rate)
residual = where(clamped, 0, (firing - act) * (dt / tau))
dact/dt = (firing - act) / tau
dact_unadapted/dt = (unadapted_rate - act_unadapted) / tau
shown = clip(held + act_noise * random, 0, clamp_max)
act = where(clamped, shown + {_NOISE} * random, act + act_noise * random)
act_unadapted = where(clamped, shown, act_unadapted)
V = where(clamped, theta + act / gain, V)
last_held = where(late_clamp, clamped * held, last_held)
{_potassium("fast")}
{_potassium("middle")}
{_potassium("slow")}
g_k = where(adaptation, where(clamped, g_k, g_fast + g_middle + g_slow), g_k)
# The tiny term keeps the averages, and their products, from nearly underflowing.
avg_instant = avg_instant + (act_unadapted + 1e-12 - avg_instant) * (dt / tau_instant)
avg_short = avg_short + (avg_instant - avg_short) * (dt / tau_short)
avg_medium = avg_medium + (avg_short - avg_medium) * (dt / tau_medium)
{_SEND}
"""

# The more the plus phase differs from the one before, the more Hebbian learning there is.
_TRIAL_END = """
avg_recent = (1 - medium_share) * avg_short + medium_share * avg_medium
last_activity = mean(act)
before_mean = mean(act_before)
spread = sqrt(sum((act_before - before_mean) ** 2)) * sqrt(sum((act - last_activity) ** 2))
correlation = sum((act_before - before_mean) * (act - last_activity))
correlation = where(spread > 3e-23, correlation / clip(spread, 3e-23, 1e30), 0)
pace = where(average_correlation == 0, 1, 1 / correlation_trials)
average_correlation = average_correlation + pace * (correlation - average_correlation)
modulation = where(is_target, 0, clip(1 - average_correlation, modulation_min, 2))
"""

_STATE = ("act", "act_unadapted", "g_e", "g_synaptic", "g_k", "g_fast", "g_middle", "g_slow")
_OF_A_TRIAL = ("is_target", "expected", "earlier_expected", "pace", "retained", "correlation")
_POSITIVE = ("gain", "smoothing", "activity_factor")
_SIZES = (
    "gbar_e",
    "gbar_i",
    "g_l",
    "adaptation",
    "soft_clamp",
    "g_e_noise",
    "V_noise",
    "act_noise",
)
_SHARES = ("decay", "clamp_share", "clamp_max", "medium_share")
_FLAGS = ("fixed_activity", "error_modulated", "late_clamp", "uniform_noise", "noise_each_step")
_TRIALS = ("long_trials", "first_trials", "activity_trials", "correlation_trials")

LEABRA = UnitModel(
    parameters={
        "tau": 3.3,
        "tau_g": 1.4,
        "V_start": 0.4,
        "decay": 1.0,  # the share of the state that is lost between trials
        # Channels
        "gbar_e": 1.0,
        "gbar_i": 1.0,
        "g_l": 0.1,
        "E_e": 1.0,
        "E_l": 0.3,
        "E_i": 0.25,
        "E_k": 0.25,
        # The rate code
        "theta": 0.5,
        "gain": 100.0,
        "smoothing": 0.005,
        "onset": 0.01,
        "send_above": 0.1,
        "send_change": 0.005,
        # Clamps
        "clamp_max": 0.95,
        "soft_clamp": 0.0,  # above 0, the pattern times this is added to the net input
        "clamp_share": 0.0,  # above 0, that has this share of an average with the net input
        "late_clamp": 0.0,  # with 1, an input's first step still sends the pattern before
        # Adaptation
        "adaptation": 0.0,  # above 0, the factor on the potassium conductance
        "adaptation_rate": 0.8,
        **{"fast_rise": 0.05, "fast_max": 0.1, "tau_fast": 50.0},
        **{"middle_rise": 0.02, "middle_max": 0.1, "tau_middle": 200.0},
        **{"slow_rise": 0.001, "slow_max": 1.0, "tau_slow": 1000.0},
        # Noise: a standard deviation, or half the range of uniform noise
        **dict.fromkeys(("g_e_noise", "V_noise", "act_noise"), 0.0),
        "uniform_noise": 0.0,
        "noise_each_step": 0.0,  # with 0, it is drawn once a trial
        # The expected share of active units, which scales what the layer sends
        "expected_activity": 0.15,
        "fixed_activity": 0.0,
        "activity_factor": 1.0,
        "activity_trials": 100.0,
        "first_trials": 2.0,
        # The averages that rules read
        **{"avg_start": 0.15, "tau_instant": 2.0, "tau_short": 2.0, "tau_medium": 10.0},
        "medium_share": 0.1,
        **{"long_start": 0.4, "long_gain": 2.5, "long_min": 0.2, "long_trials": 10.0},
        **{"hebbian_min": 0.0001, "hebbian_max": 0.5},
        **{"error_modulated": 1.0, "modulation_min": 0.01, "correlation_trials": 100.0},
    },
    bounds={
        **{name: {"ge": 0} for name in _SIZES},
        **{name: {"ge": 0, "le": 1} for name in (*_SHARES, *_FLAGS)},
        **{name: {"gt": 0} for name in _POSITIVE},
        **{name: {"ge": 1} for name in _TRIALS},
        "expected_activity": {"gt": 0, "le": 1},
    },
    switches=(
        *("adaptation", "soft_clamp", "clamp_share", "late_clamp"),
        *("g_e_noise", "V_noise", "act_noise", "uniform_noise", "noise_each_step"),
    ),
    variables={
        **dict.fromkeys(("net", "g_i", "current"), Variable()),
        **dict.fromkeys(("hold", "held", "clamped", "softly"), Variable(lasts="phase")),
        **dict.fromkeys(("external", "foot"), Variable(lasts="phase")),
        **dict.fromkeys(("sent", "act_before", "steady"), Variable(lasts="trial")),
        **dict.fromkeys(("avg_recent", "hebbian_rate"), Variable(lasts="trial")),
        **dict.fromkeys((*_STATE, "last_held"), Variable(lasts="sequence")),
        "V": Variable(lasts="sequence", start="V_start"),
        **dict.fromkeys(
            ("avg_instant", "avg_short", "avg_medium"), Variable(lasts="run", start="avg_start")
        ),
        "avg_long": Variable(lasts="run", start="long_start"),
        **dict.fromkeys((*_OF_A_TRIAL, "before_mean", "spread"), Variable("layer", "trial")),
        **dict.fromkeys(
            ("last_activity", "average_correlation", "modulation"), Variable("layer", "run")
        ),
        "average_activity": Variable("layer", "run", "expected_activity", is_learned=True),
        "trial_normal": Variable(lasts="trial", drawn="normal"),
        "trial_uniform": Variable(lasts="trial", drawn="uniform"),
        "step_normal": Variable(drawn="normal"),
        "step_uniform": Variable(drawn="uniform"),
    },
    statements={
        "trial_start": _TRIAL_START,
        "phase_start": _PHASE_START,
        "intervention": _INTERVENTION,
        "input": _INPUT,
        "step": _STEP,
        "trial_end": _TRIAL_END,
    },
    inputs=("net", "g_i"),
    output="sent",
    loosen_clamp=("soft_clamp", "g_e_noise", "V_noise", "act_noise"),
    ascending=(("long_min", "long_gain"), ("theta", "E_e")),
    sparse=True,
    shares_gains=True,
    synapse=SYNAPSE,
    timing=Timing(dt=1.0, change=0.005, shortest=15, longest=150),
    is_continuous=True,
    has_bias=False,
    protocol="leabra",
    inhibition="leabra_fffb",
    inhibition_names={"fffb": "leabra_fffb"},
)
