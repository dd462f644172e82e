"""Everything that the engine asks of Brian2 beyond its documented interface."""

from typing import Any

from numpy.typing import NDArray


def use_array(group: Any, name: str, array: NDArray[Any]) -> None:
    """Make an array the storage of one of a group's variables."""
    variable = group.variables[name]
    variable.device.arrays[variable] = array


def prepared_updater(group: Any) -> Any:
    """The code object of a group's state updater, made as `Network.run` would make it.

    A run takes a tenth of a second to start, far longer than a phase lasts.
    """
    group.state_updater.before_run({})
    return group.state_updater.codeobj


def clock_arrays(clock: Any) -> list[NDArray[Any]]:
    """The arrays of a clock's step count, time and dt."""
    return [clock.variables[name].get_value() for name in ("timestep", "t", "dt")]
