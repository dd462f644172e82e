"""The errors that bionet raises. Each says where, what and how to mend it."""

import inspect
import traceback
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral


class BionetError(Exception):
    """Something that the user can mend. The command line prints it without a traceback."""


class TopologyError(BionetError, ValueError):
    """A graph, a graph file or a setting is wrong."""


class DataError(BionetError, ValueError):
    """Patterns cannot be read, or do not suit the network."""


class RecordingError(BionetError):
    """A recording cannot be written or read."""


class DivergenceError(BionetError):
    """Weights or activities stopped being finite."""


class UntrainedFeedbackWarning(UserWarning):
    """A network was asked something that its training gives it no way to answer."""


class ClippedDataWarning(UserWarning):
    """Values lay beyond the range that a scale was fitted on."""


class PartialLoadWarning(UserWarning):
    """Weights were loaded into a network that differs from the one that learned them."""


def warn_caller(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the line of the user's code that called bionet."""
    modules = (
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    level = next((n for n, name in enumerate(modules, 1) if not name.startswith("bionet.")), 1)
    warnings.warn(message, category, stacklevel=level)


def suggest(wrong: object, known: Iterable[object]) -> str:
    """A sentence that names the nearest known word, or else lists them."""
    names = [str(name) for name in known]
    by_lower_case = {name.lower(): name for name in names}
    if nearest := get_close_matches(str(wrong).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:24])}{', ...' if len(names) > 24 else ''}."


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or value < least:
        raise BionetError(f"{name} is a whole number from {least} up, not {value!r}")


def title_of(place: Sequence[object]) -> str:
    """A layer, or a sender, a receiver and any name of their edge, as messages write them."""
    return " -> ".join(map(str, place[:2])) + "".join(f" ({name})" for name in place[2:])


def choose_edge(
    name: str | None, names: Sequence[str | None], ends: Sequence[object], error: type[BionetError]
) -> int:
    """Which of the edges between two layers is meant. No name means the unnamed or the only one."""
    if name in names or (name is None and len(names) == 1):
        return names.index(name) if name in names else 0
    known = [each for each in names if each]
    if name is None:
        raise error(f"{title_of(ends)} has several edges. Give a name: {', '.join(known)}.")
    advice = suggest(name, known) if known else "Its only edge has no name."
    raise error(f"{title_of(ends)} has no edge named {name!r}. {advice}")
