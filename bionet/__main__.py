"""The `bionet` command, as a process of its own."""

import gc
import sys
import threading

from bionet.cli import main


def program() -> None:
    # The first seconds are imports, whose objects are not worth collecting, then or at exit.
    usual_pace = threading.Timer(5, gc.set_threshold, gc.get_threshold())
    usual_pace.daemon = True
    usual_pace.start()
    gc.set_threshold(200_000)
    # Brian2 would load all of Matplotlib for `from brian2 import *`, and does without if it must.
    sys.modules["pylab"] = None  # type: ignore[assignment]
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    program()
