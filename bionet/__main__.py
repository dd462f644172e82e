"""The `bionet` command, as a process of its own."""

import gc
import io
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
    # On Windows, pipes and files would get a code page that lacks most characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    program()
