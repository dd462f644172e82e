"""A Plan as variables and a list of operations on them, which is all that an engine runs."""

from bionet.program.lowering import lower
from bionet.program.structure import Program

__all__ = ["Program", "lower"]
