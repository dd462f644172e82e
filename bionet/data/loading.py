"""From a name, a path or arrays to a data set that suits a network."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from bionet.data.checks import check_names, check_patterns
from bionet.data.coding import as_patterns, fit_classes, fit_scales, select_classes
from bionet.data.frequencies import with_frequencies
from bionet.data.image_placement import place_pictures
from bionet.data.patterns import Dataset, Patterns, Visible
from bionet.data.samples import Samples, image_layers, natural_order
from bionet.data.sequences import check_whole, with_sequences
from bionet.data.sources import read_source
from bionet.data.splits import SPLITS, first_of_each_writer, hold_out, split_writers
from bionet.errors import DataError
from bionet.topology.data_schema import DataSettings, Transforms

DataSource = str | PathLike[str] | Mapping[str, Any] | Dataset

PAPER_WRITERS, PAPER_TEST, PAPER_INK = 5, 0.25, 40 / 66


def load_data(
    source: DataSource | None,
    settings: DataSettings,
    layers: Sequence[Visible],
    seed: int,
    *,
    test: DataSource | None = None,
    fitted: Mapping[str, Any] | None = None,
    whole: bool = False,
) -> Dataset:
    """Read, split, scale and check data for these input and output layers.

    Parameters
    ----------
    source
        A built-in name, a path or arrays; None for `settings.source`. A Dataset is only checked.
    seed
        Is used unless the settings have their own.
    test
        Replaces the test split. It gets no random transforms and no shifted copies.
    fitted
        An earlier Dataset's `fitted`, so that classes keep their units and scales their ranges.
        For loaded weights it may hold the `seed` that their data were split with and, in place of
        all the scales, the `ranges` of some layers.
    whole
        For scoring new data: nothing is split or copied, and targets may be missing. The result
        has one split, `test`, or else the source's own splits.
    """
    source = settings.source if source is None else source
    seed = (fitted or {}).get("seed", seed) if settings.seed is None else settings.seed
    if isinstance(source, Dataset):
        data = _checked(source, layers, whole)
        data = data if whole else _with_frequencies(data, settings)
    else:
        data = _prepare(source, settings, layers, seed, copy.deepcopy(dict(fitted or {})), whole)
    if test is None:
        return data
    given = load_data(test, settings, layers, seed, fitted=data.fitted, whole=True).splits
    if "test" not in given and len(given) > 1:
        raise DataError(f"the test data have the splits {', '.join(given)}, but no test split")
    patterns = given["test"] if "test" in given else next(iter(given.values()))
    _check_layers(patterns, layers, whole)
    return replace(data, splits=_in_order({**data.splits, "test": patterns}))


def list_writers(source: DataSource | None, settings: DataSettings | None = None) -> list[str]:
    """The writers of a source of images, in the order in which `data.split.novel` numbers them."""
    settings = settings or DataSettings()
    source = settings.source if source is None else source
    found = read_source(source, settings, (), 0, {"ink": "auto"})
    samples = select_classes(next(iter(_in_order(found).values())), (), settings.classes, True)
    return natural_order(samples.labels.get("writer", ()))


def _prepare(
    source: Any,
    settings: DataSettings,
    layers: Sequence[Visible],
    seed: int,
    fitted: dict[str, Any],
    whole: bool,
) -> Dataset:
    if settings.split.method == "paper":
        settings = _with_paper_defaults(settings, layers)
    splits = _in_order(read_source(source, settings, layers, seed, fitted, whole))
    drawn = any(samples.pictures for samples in splits.values())
    if drawn:
        fitted["first_row"] = "top"
    for name, samples in splits.items():
        samples = with_sequences(samples, settings.sequence)
        splits[name] = select_classes(
            samples, layers, settings.classes, name == "train" and not whole
        )
        check_whole(samples, [splits[name]], "data.classes")
    # Classes are numbered before any split, so that every fold gives them the same units.
    known = fitted.get("classes", {})
    new = [layer for layer in layers if layer.name not in known]
    fitted["classes"] = known | fit_classes(splits, new, settings.classes)
    if whole:
        settings = settings.model_copy(update={"transforms": Transforms()})
        splits = {"test": splits["train"]} if list(splits) == ["train"] else splits
    else:
        splits = _split(splits, settings, layers, seed)
    binary = bool(settings.images.binarise) and drawn
    splits = {name: _placed(samples, settings, layers) for name, samples in splits.items()}
    if "scale" not in fitted:
        first = next(iter(splits.values()))
        fitted["scale"] = fit_scales(first, layers, settings) | fitted.pop("ranges", {})
    patterns = {name: as_patterns(samples, layers, fitted) for name, samples in splits.items()}
    for split in patterns.values():
        _check_layers(split, layers, whole)
    if not whole:
        patterns["train"] = with_frequencies(patterns["train"], splits["train"], settings)
    outputs = [x.name for x in layers if x.role == "output" and x.size > 1]
    classes = {name: tuple(names) for name, names in fitted["classes"].items() if name in outputs}
    return _transformed(Dataset(patterns, classes, None, fitted), settings, layers, seed, binary)


def _transformed(
    data: Dataset, settings: DataSettings, layers: Sequence[Visible], seed: int, binary: bool
) -> Dataset:
    distorts = settings.transforms != Transforms()
    if not (settings.normalise or distorts):
        return data
    from bionet.data.transforms import Distortions, image_sheets, normalised

    sheets = image_sheets(layers, "normalise" if settings.normalise else "transforms")
    if steps := settings.normalise:
        splits = {name: normalised(x, sheets, steps, binary) for name, x in data.splits.items()}
        data = replace(data, splits=splits)
    if distorts:
        fresh = Distortions(data.splits["train"], sheets, settings.transforms, seed, binary)
        data = replace(data, fresh=fresh)
    return data


def _with_paper_defaults(settings: DataSettings, layers: Sequence[Visible]) -> DataSettings:
    side = min((min(layer.shape) for layer in layers if layer.role == "input"), default=66)
    defaults: dict[str, dict[str, Any]] = {
        "images": {"ink_size": max(1, round(PAPER_INK * side)), "binarise": True, "per_writer": 1},
        "split": {"novel": 1, "test": PAPER_TEST},
    }
    for key, values in defaults.items():
        own = getattr(settings, key)
        missing = {k: value for k, value in values.items() if getattr(own, k) is None}
        settings = settings.model_copy(update={key: own.model_copy(update=missing)})
    return settings


def _split(
    own: dict[str, Samples], settings: DataSettings, layers: Sequence[Visible], seed: int
) -> dict[str, Samples]:
    if "train" not in own:
        source = next(iter(own.values())).source
        raise DataError(f"{source}: there is no training split, only: {', '.join(own)}")
    train, split, paper = own["train"], settings.split, settings.split.method == "paper"
    if paper and not train.pictures:  # ready-made patterns have no originals to copy
        return own
    if "sequence" in train.labels and (paper or settings.transforms.copies > 1):
        raise DataError(f"{train.source}: patterns in sequences cannot be copied one by one")
    if settings.images.per_writer and train.pictures:
        train = first_of_each_writer(train, settings.images.per_writer)
    made = split_writers(train, split, PAPER_WRITERS if paper else None)
    if paper:
        for name, samples in made.items():
            copies = _placed(samples, settings, layers, copies=True)
            made[name] = replace(copies, source=f"{copies.source}, shifted copies")
    made |= hold_out(made["train"], split, seed)
    check_whole(train, made.values(), "data.split")
    for name in made.keys() & {"test", "validation"} if paper and not split.by else ():
        start = made[name].source.rpartition(", shifted copies")[0]
        made[name] = replace(made[name], source=f"{start}, shifted copies of the training images")
    for name in made.keys() & own.keys() - {"train"}:
        raise DataError(
            f"{own[name].source}: the data have a {name} split of their own. "
            f"Remove data.split.{name}."
        )
    return _in_order(own | made)


def _placed(
    samples: Samples, settings: DataSettings, layers: Sequence[Visible], copies: bool = False
) -> Samples:
    if not samples.pictures:
        return samples
    return place_pictures(samples, image_layers(layers, samples.source)[0], settings.images, copies)


def _in_order(splits: Mapping[str, Any]) -> dict[str, Any]:
    return {name: splits[name] for name in (*SPLITS, *splits) if name in splits}


def _check_layers(patterns: Patterns, layers: Sequence[Visible], whole: bool) -> None:
    optional = [layer.name for layer in layers if whole and layer.role == "output"]
    check_names(patterns.source, patterns.arrays, layers, optional)


def _checked(data: Dataset, layers: Sequence[Visible], whole: bool) -> Dataset:
    """A Dataset that a user may have built by hand, if it suits these layers."""
    if not data.splits or ("train" not in data.splits and not whole):
        raise DataError(f"there is no training split, only: {', '.join(data.splits) or 'none'}")
    scaled = [
        x.name for x in layers if x.role == "output" and x.name in data.fitted.get("scale", {})
    ]
    for split in data.splits.values():
        check_patterns(split, layers, bounded=[x.name for x in layers if x.name not in scaled])
        _check_layers(split, layers, whole)
    return replace(data, fresh=_CheckedFresh(data.fresh, layers)) if data.fresh else data


def _with_frequencies(data: Dataset, settings: DataSettings) -> Dataset:
    """Read the frequencies of a Dataset that was made without them."""
    if settings.frequency is None or (train := data.splits["train"]).frequencies is not None:
        return data
    if data.fresh:
        raise DataError("data.frequency cannot be added to a Dataset that has `fresh` patterns")
    train = with_frequencies(train, Samples(train.source, train.arrays, train.labels), settings)
    return replace(data, splits={**data.splits, "train": train})


class _CheckedFresh:
    """A `Dataset.fresh` whose patterns are checked as they are made."""

    def __init__(self, fresh: Callable[[int], Patterns], layers: Sequence[Visible]) -> None:
        self._fresh, self._layers = fresh, layers
        self._count: int | None = None

    def __call__(self, epoch: int) -> Patterns:
        patterns = self._fresh(epoch)
        check_patterns(patterns, self._layers)
        _check_layers(patterns, self._layers, whole=False)
        self._count = self._count or len(patterns)
        if len(patterns) != self._count:
            raise DataError(
                f"{patterns.source}: every epoch needs the same number of fresh patterns, but one "
                f"has {self._count:,} and another {len(patterns):,}"
            )
        return patterns
