"""Pattern sets: built-in tasks, readers, splits and image transforms."""

from bionet.data.checks import as_pattern
from bionet.data.loading import DataSource, list_writers, load_data
from bionet.data.patterns import Dataset, Patterns

__all__ = ["DataSource", "Dataset", "Patterns", "as_pattern", "list_writers", "load_data"]
