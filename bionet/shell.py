"""Write a command so that a person can paste it into their shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN = re.compile(r"[\w./:=+-]+")
_EXPANDED = re.compile(r'["$`!\n]|\\\\|\\$')
"""What some Unix shell would change between double quotes."""


def command_line(words: Iterable[object]) -> str:
    """Double quotes are preferred, which Unix shells, cmd.exe and PowerShell all understand.

    No quotes both suit the two shells of Windows and keep cmd.exe from expanding `%NAME%`, or
    PowerShell `$name` and backticks.
    """
    return " ".join(_quoted(str(word)) for word in words)


def _quoted(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    if sys.platform != "win32" and _EXPANDED.search(word):
        return shlex.quote(word)
    # A Windows program reads backslashes as escapes only before a quote, and "" as a quote.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
