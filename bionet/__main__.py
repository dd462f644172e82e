"""The `bionet` command, as a process of its own."""

import gc
import sys

from bionet.cli import main


def program() -> None:
    # Most of a short command is imports, whose objects are not worth collecting, then or at exit.
    gc.set_threshold(200_000)
    # Brian2 would load all of Matplotlib for `from brian2 import *`, and does without if it must.
    sys.modules["pylab"] = None  # type: ignore[assignment]
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    program()
