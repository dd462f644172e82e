"""The keys of a graph file's `data` section."""

from bionet.topology.section import Section, Whole

BUILT_IN_DATA = ("encoder", "xor")


class DataSettings(Section):
    source: str | None = None
    seed: Whole | None = None
