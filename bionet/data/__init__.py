"""Pattern sets: built-in tasks, readers, splits and image transforms."""

from bionet.data.loading import DataSource, as_pattern, load_data
from bionet.data.patterns import Dataset, Patterns

__all__ = ["DataSource", "Dataset", "Patterns", "as_pattern", "load_data"]
