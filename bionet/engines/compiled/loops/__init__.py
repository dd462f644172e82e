"""The only code that is generated: a loop around some statements, whose sizes are arguments.

A loop is described by its statements and by how each operand is laid out, with the names reduced to
`x0`, `x1` and so on. So layers with the same formulas share one loop, whatever their sizes.
"""

from functools import cache

from llvmlite import ir

from bionet.engines.compiled import native
from bionet.engines.compiled.loops.function import Operand
from bionet.engines.compiled.loops.synapses import SynapseLoop
from bionet.engines.compiled.loops.units import UnitLoop

__all__ = ["Operand", "SynapseLoop", "UnitLoop", "addresses"]


@cache
def addresses(loop: UnitLoop | SynapseLoop) -> dict[str, int]:
    """Of the loop's functions, which are compiled now if no process has done so before."""

    def source() -> native.Source:
        names = loop.emit(module := ir.Module())
        return [str(module)], dict.fromkeys(names)

    return {name: address for name, (address, _) in native.load(loop, source).items()}
