"""The command line. A module in this package adds its commands with `@app.command()`.

Every one is imported for `--help`, so each imports heavy libraries inside its commands. A module
whose name starts with an underscore holds no command and is imported only where it is used.
"""

import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from bionet.cli.options import app
from bionet.cli.output import warn
from bionet.errors import BionetError

_FIRST = ("run", "resume", "test", "sweep", "show", "report")
"""The commands that `--help` lists first. The others follow by name."""


def _place(command: Any) -> tuple[int, str]:
    name = command.name or command.callback.__name__
    return (*_FIRST, name).index(name), name


def main(arguments: Sequence[str] | None = None) -> None:
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            import_module(f"{__name__}.{module.name}")
    app.registered_commands.sort(key=_place)
    try:
        app(arguments, prog_name="bionet")
    except BionetError as error:
        warn(f"error: {error}")
        sys.exit(2)
