"""The public `Simulation`, and the modules that do its work."""

from bionet.simulation.result import Result
from bionet.simulation.simulation import Simulation, choose_seed, resume, to_unit_graph

__all__ = ["Result", "Simulation", "choose_seed", "resume", "to_unit_graph"]
