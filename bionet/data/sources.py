"""Choose the reader for a name, a path or arrays. Each is imported only when it is needed."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bionet.data.arrays import load_npz, read_arrays
from bionet.data.checks import is_pandas
from bionet.data.course import table_path
from bionet.data.idx import IDX_NAME, read_idx_folder
from bionet.data.names import with_one_spelling
from bionet.data.patterns import Visible
from bionet.data.samples import Samples
from bionet.data.split_labels import own_splits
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
    """Read a source into the splits that it states. If it states none, all is `train`."""
    splits = _read(source, settings, layers, seed, fitted, whole)
    splits = with_one_spelling(splits, layers, settings, fitted.get("classes", {}))
    if "train" not in splits or splits["train"].pictures:
        return splits
    stated = own_splits(train := splits.pop("train"), settings, whole)
    for name in stated.keys() & splits.keys():
        raise DataError(f"{train.source}: some are marked {name}, and there are {name} arrays too")
    return stated | splits


def _read(
    source: Any,
    settings: DataSettings,
    layers: Sequence[Visible],
    seed: int,
    fitted: dict[str, Any],
    whole: bool,
) -> dict[str, Samples]:
    if source is None:
        raise DataError(
            "no data were given. Pass --data, or set data.source to a path or to one of: "
            f"{', '.join(BUILT_IN_DATA)}."
        )
    if isinstance(source, Mapping):
        return read_arrays(source, layers, settings, fitted)
    if is_pandas(source) and source.ndim == 2:
        from bionet.data.frames import frame_table
        from bionet.data.tables import table_samples

        return {"train": table_samples(frame_table(source), layers, settings, fitted, whole)}
    if not isinstance(source, str | PathLike):
        kind = type(source).__name__
        raise DataError(
            f"data are a built-in name, a path, a DataFrame or {{layer: array}}, not a {kind}"
        )
    try:
        if isinstance(source, str) and source in BUILT_IN_DATA:
            return _built_in(source, settings, layers, seed, fitted)
        return _read_path(table_path(source, settings), settings, layers, fitted, whole)
    except OSError as why:
        raise DataError(f"{why.filename or source}: {why.strerror or why}") from None


def _built_in(
    name: str, settings: DataSettings, layers: Sequence[Visible], seed: int, fitted: dict[str, Any]
) -> dict[str, Samples]:
    if name in TASKS:
        return {"train": TASKS[name](layers, seed)}
    if name == "synthetic":
        from bionet.data.handwriting import synthetic

        return {"train": synthetic(layers, seed)}
    from bionet.data import downloads

    path = downloads.fetch_mnist() if name == "mnist" else downloads.fetch_uji()
    return _read_path(path, settings, layers, fitted, False)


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
        fitted["first_row"] = "top"
        return read_idx_folder(path, layers, _reshapes(settings))
    if path.suffix.lower() in (".npz", ".npy") and path.is_file():
        return read_arrays(load_npz(path), layers, settings, fitted, str(path))
    if path.is_file() and (path.suffix.lower() == ".zip" or path.name == "ujipenchars2.txt"):
        from bionet.data.uji import read_uji

        return {"train": read_uji(path, layers)}
    from bionet.data import images

    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        return images.read_image_folder(path, layers, settings.images.ink, fitted)
    from bionet.data.tables import read_table

    return {"train": read_table(path, layers, settings, fitted, whole)}


def _reshapes(settings: DataSettings) -> bool:
    return bool(settings.images.ink_size or settings.images.binarise)
