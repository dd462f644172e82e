"""Own models as Python objects. Each is the mapping that a graph file would hold."""

from collections.abc import Mapping, Sequence
from typing import Any

from bionet.topology.model_schema import OwnProtocol, OwnUnit, RuleSettings
from bionet.topology.origin import Origin
from bionet.topology.section import Section
from bionet.topology.validation import plain, read_section

Variables = Mapping[str, Mapping[str, Any]]


class _Written(dict[str, Any]):
    """Its keys are checked now, and its formulas once it is part of a network."""

    def __init__(self, section: type[Section], **keys: Any) -> None:
        super().__init__(plain({key: value for key, value in keys.items() if value is not None}))
        read_section(section, self, (type(self).__name__,), Origin())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.items())})"


class Rule(_Written):
    """A learning rule, for a graph's `learning.rule` or an edge's `rule`.

    Parameters
    ----------
    change, bias
        Formulas for the change of a weight and of a bias, before the learning rate.
    params
        Numbers that the formulas read, by name.
    variables
        For each name, `per` (sender, receiver, synapse or projection), `start` and `update`.

    Examples
    --------
    >>> Rule("post_plus * (pre_plus - post_plus * w)")
    Rule(change='post_plus * (pre_plus - post_plus * w)')
    """

    def __init__(
        self,
        change: str,
        *,
        bias: str | None = None,
        params: Mapping[str, float] | None = None,
        variables: Variables | None = None,
    ) -> None:
        super().__init__(RuleSettings, change=change, bias=bias, params=params, variables=variables)


class Unit(_Written):
    """A unit model, for a node's `unit`.

    Parameters
    ----------
    equations
        Lines of `dx/dt = formula` or `x = formula`, which read `net` and define `act`.
    params
        Numbers that the formulas read, by name. A node's own `params` change them.
    rest, range
        The variables' values at the start of a phase, and the lowest and highest `act`.
    inputs
        The names of inputs besides `net`, for an edge's `into`.
    variables
        For each name, any of `per`, `lasts`, `start`, `update` and `at`.

    Examples
    --------
    >>> Unit("dact/dt = (cos(net) - act) / tau", params={"tau": 5})
    Unit(equations='dact/dt = (cos(net) - act) / tau', params={'tau': 5})
    """

    def __init__(
        self,
        equations: str,
        *,
        params: Mapping[str, float] | None = None,
        rest: Mapping[str, float] | None = None,
        range: tuple[float, float] | None = None,
        inputs: Sequence[str] | None = None,
        variables: Variables | None = None,
    ) -> None:
        keys = {"params": params, "rest": rest, "range": range, "inputs": inputs}
        super().__init__(OwnUnit, equations=equations, **keys, variables=variables)


class Protocol(_Written):
    """The phases of a trial, for a graph's `learning.protocol`.

    Parameters
    ----------
    phases
        The keys of each phase, by its name and in order.
    forward
        `minus` and `plus`: the phases that forward projections learn from.
    **keys
        Any of `feedback`, `answer`, `backward_answer`, `two_way`, `scale` and `params`.

    Examples
    --------
    >>> phases = {"guess": {"clamp": ["input"]}, "told": {"clamp": ["input", "output"]}}
    >>> Protocol(phases, forward={"minus": "guess", "plus": "told"})["forward"]["plus"]
    'told'
    """

    def __init__(
        self, phases: Mapping[str, Mapping[str, Any]], forward: Mapping[str, str], **keys: Any
    ) -> None:
        super().__init__(OwnProtocol, phases=phases, forward=forward, **keys)
