"""Choose the reader for a name, a path or arrays. Each is imported only when it is needed."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bionet.data.arrays import load_npz, read_arrays
from bionet.data.idx import IDX_NAME, read_idx_folder
from bionet.data.patterns import Visible
from bionet.data.samples import Samples
from bionet.data.tasks import TASKS
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import BUILT_IN_DATA, DataSettings


def read_source(
    source: Any,
    settings: DataSettings,
    layers: Sequence[Visible],
    seed: int,
    fitted: dict[str, Any],
    whole: bool = False,
) -> dict[str, Samples]:
    """The source's own splits. One that has none gives `train`."""
    if source is None:
        raise DataError(
            "no data were given. Pass --data, or set data.source to a path or to one of: "
            f"{', '.join(BUILT_IN_DATA)}."
        )
    if isinstance(source, Mapping):
        return read_arrays(source, layers)
    if not isinstance(source, str | PathLike):
        kind = type(source).__name__
        raise DataError(f"data are a built-in name, a path or {{layer: array}}, not a {kind}")
    try:
        if isinstance(source, str) and source in BUILT_IN_DATA:
            return _built_in(source, settings, layers, seed)
        return _read_path(Path(source).expanduser(), settings, layers, fitted, whole)
    except OSError as why:
        raise DataError(f"{why.filename or source}: {why.strerror or why}") from None


def _built_in(
    name: str, settings: DataSettings, layers: Sequence[Visible], seed: int
) -> dict[str, Samples]:
    if name in TASKS:
        return {"train": TASKS[name](layers, seed)}
    if name == "synthetic":
        from bionet.data.handwriting import synthetic

        return {"train": synthetic(layers, seed)}
    from bionet.data import downloads

    path = downloads.fetch_mnist() if name == "mnist" else downloads.fetch_uji()
    return _read_path(path, settings, layers, {}, False)


def _read_path(
    path: Path,
    settings: DataSettings,
    layers: Sequence[Visible],
    fitted: dict[str, Any],
    whole: bool,
) -> dict[str, Samples]:
    if not path.exists():
        beside = path.parent.iterdir() if path.parent.is_dir() else ()
        advice = suggest(path.name, [*BUILT_IN_DATA, *(entry.name for entry in beside)])
        advice = advice if advice.startswith("Did") else suggest(path.name, BUILT_IN_DATA)
        raise DataError(f"{path}: there is no such file, folder or built-in source. {advice}")
    if any(IDX_NAME.fullmatch(file.name) for file in (path.iterdir() if path.is_dir() else [path])):
        return read_idx_folder(path, layers, _reshapes(settings))
    if path.suffix.lower() in (".npz", ".npy") and path.is_file():
        return read_arrays(load_npz(path), layers, str(path))
    if path.is_file() and (path.suffix.lower() == ".zip" or path.name == "ujipenchars2.txt"):
        from bionet.data.uji import read_uji

        return {"train": read_uji(path, layers)}
    from bionet.data import images

    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        return images.read_image_folder(path, layers, settings.images.ink, fitted)
    from bionet.data.tables import read_table

    return read_table(path, layers, settings, fitted, whole)


def _reshapes(settings: DataSettings) -> bool:
    return bool(settings.images.ink_size or settings.images.binarise)
