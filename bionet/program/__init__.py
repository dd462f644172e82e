"""A Plan as variables and a list of operations on them, which is all that an engine runs.

`structure` and `operations` say what a Program holds. `lowering` builds one, with the help of a
file for each part of a trial, and `passes` makes it quicker to run.
"""

from bionet.program.lowering import lower
from bionet.program.structure import Program

__all__ = ["Program", "lower"]
