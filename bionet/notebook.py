"""How Jupyter gets a picture of an object whose own package cannot draw.

Simulations and recordings lie below `analysis`, which draws them, so they cannot import it. They
inherit `ShownInNotebook`, and `bionet/__init__.py`, which lies above both, sets `render`.
"""

from collections.abc import Callable
from typing import Any

render: Callable[[Any], str] = repr
"""Turns a `ShownInNotebook` into HTML."""


class ShownInNotebook:
    def _repr_html_(self) -> str:
        return render(self)
