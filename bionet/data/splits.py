"""Divide samples into training, validation, test and novel-writer splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet import streams
from bionet.data.names import class_key, group_key, plain_name, spelling_of
from bionet.data.samples import Samples, label_key, natural_order
from bionet.errors import DataError, suggest
from bionet.topology.data_schema import SplitSettings

SPLITS = ("train", "validation", "test", "novel")


def first_of_each_writer(samples: Samples, count: int) -> Samples:
    """Each writer's first images of each class."""
    writers = label_of(samples, "writer", "images.per_writer")
    seen: dict[tuple[str, str], int] = {}
    kept = []
    for pair in zip(writers, samples.labels.get("class", writers), strict=True):
        seen[pair] = seen.get(pair, 0) + 1
        kept.append(seen[pair] <= count)
    return samples.take(np.array(kept))


def split_writers(
    samples: Samples, settings: SplitSettings, most: int | None
) -> dict[str, Samples]:
    """Set the novel writer aside, and keep those who follow: `writers` of them, or up to `most`."""
    if settings.novel is None and settings.writers is None:
        return {"train": samples}
    key = settings.by if settings.by and "writer" not in samples.labels else "writer"
    label = label_of(samples, key, "split.novel" if settings.novel else "split.writers")
    others, splits = natural_order(label), {}
    if settings.novel is not None:
        place = _position(settings.novel, others, samples.source)
        splits["novel"] = samples.take(label == others[place], f"{key} {others[place]}")
        others = others[place + 1 :] + others[:place]
    if len(others) < (settings.writers or 1):
        raise DataError(
            f"{samples.source}: data.split needs {settings.writers or 1} {key}s to train on, "
            f"but {len(others)} are left. Add some, or change data.split."
        )
    others = others[: settings.writers or most]
    return {"train": samples.take(np.isin(label, others), _listed(key, others)), **splits}


def _position(novel: int | str, writers: list[str], source: str) -> int:
    named = spelling_of(str(novel), writers, group_key)
    if isinstance(novel, str):
        if not named:
            advice = suggest(novel, writers)
            raise DataError(f"{source}: data.split.novel: there is no writer {novel!r}. {advice}")
        return writers.index(named[0])
    if named and writers.index(named[0]) != novel - 1:
        raise DataError(
            f"{source}: data.split.novel: {novel} could be a writer's name or a position among "
            f"the writers. Put the name in quotes: '{novel}'."
        )
    if novel > len(writers):
        raise DataError(f"{source}: data.split.novel is {novel}, but it has {len(writers)} writers")
    return novel - 1


def hold_out(samples: Samples, settings: SplitSettings, seed: int) -> dict[str, Samples]:
    """Take the test and validation splits out of the samples. What is left is for training."""
    shares = {name: share for name in ("test", "validation") if (share := getattr(settings, name))}
    if not shares:
        return {"train": samples}
    random = streams.generator(seed, "data", "split")
    if not settings.by and "sequence" in samples.labels:
        settings = settings.model_copy(update={"by": "sequence"})
    if settings.by:
        label = label_of(samples, settings.by, "split.by")
        names, group = np.unique(label, return_inverse=True)
        order = random.permutation(len(names))
    else:
        group = np.arange(len(samples))
        order = _stratified(samples.labels.get("class", np.zeros(len(samples))), random)
    free, splits = np.ones(len(order), bool), {}
    # Splits given by name are taken first, so that fractions draw from the remaining patterns.
    for split, share in sorted(shares.items(), key=lambda item: isinstance(item[1], float)):
        if isinstance(share, float):
            chosen = order[free[order]][: max(1, round(share * len(order)))]
            note = f"a random {share * 100:g} %"
        else:
            known = names if settings.by else label_of(samples, "name", f"split.{split}")
            is_group = settings.by and label_key(settings.by) != "class"
            key = group_key if is_group else class_key
            present, distinct = [], np.unique(known)
            for name in share:
                if not (spelt := spelling_of(name, distinct, key)):
                    where = f"{samples.source}: data.split.{split}"
                    raise DataError(f"{where}: {name!r} is not there. {suggest(name, known)}")
                present += spelt
            chosen = np.flatnonzero(np.isin(known, present))
            note = _listed("pattern", share)
            if not free[chosen].all():
                twice = known[chosen[~free[chosen]][0]]
                raise DataError(f"data.split: '{twice}' is in both test and validation")
        if settings.by:
            note = _listed(settings.by, natural_order(names[chosen]))
        free[chosen] = False
        splits[split] = samples.take(np.isin(group, chosen), note)
    if not free.any():
        raise DataError(f"{samples.source}: data.split leaves nothing to train on. Hold less out.")
    return {
        "train": samples.take(free[group], f"without the {' and '.join(shares)} part"),
        **splits,
    }


def _stratified(classes: NDArray[Any], random: np.random.Generator) -> NDArray[np.intp]:
    """A random order in which any contiguous slice holds each class in proportion."""
    _, kind, counts = np.unique(classes, return_inverse=True, return_counts=True)
    by_class = np.lexsort((random.random(len(kind)), kind))
    rank = np.arange(len(kind)) - (np.cumsum(counts) - counts).repeat(counts)
    spread = (rank + random.random(len(counts)).repeat(counts)) / counts.repeat(counts)
    return np.asarray(by_class[np.argsort(spread, kind="stable")])


def label_of(samples: Samples, name: str, key: str) -> NDArray[np.str_]:
    for known, values in samples.labels.items():
        if label_key(known) == label_key(name):
            names, which = np.unique(values.astype(str), return_inverse=True)
            label = np.array([plain_name(each) for each in names], str)[which]
            if (blank := (label == "") | (values != values)).any():
                place = samples.place(int(blank.argmax()))
                raise DataError(f"{samples.source}, {place}: {known!r} is empty. Fill it in.")
            return label
    advice = suggest(name, samples.labels)
    if name == "writer":
        advice = f"Name every image <writer>_<n>.png, or change data.{key.split('.')[0]}."
    raise DataError(f"{samples.source}: data.{key} needs the label {name!r}. {advice}")


def _listed(kind: str, names: Sequence[str]) -> str:
    if len(names) > 6:
        return f"{len(names)} {kind}s"
    return f"{kind}{'s' * (len(names) > 1)} {' '.join(names)}"
