"""One subject, sequence or class may be spelt in several ways: `S3` and `s3`, or `1` and `1.0`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.samples import Samples, label_key
from bionet.topology.data_schema import DataSettings

PERSON = re.compile(r"(subject|subj|participant|writer)_?(id|no|nr|num|number|code|name)?")
"""The keys of labels that say whose pattern a row is."""


def plain_name(name: Any) -> str:
    """A name without its padding, and a whole number without its decimals."""
    text = " ".join(unicodedata.normalize("NFC", str(name)).split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def class_key(name: Any) -> str:
    """What the spellings of one class share. `A` and `a` differ, as do the genotypes of `Aa`."""
    text = plain_name(unicodedata.normalize("NFKC", str(name)))
    text = re.sub(r"(?<![\d.,])0+(?=\d)|(?<=\w\w)\.$", "", text)  # leading zeros, a full stop
    return text if len(set(text.casefold())) == 1 else text.casefold()


def group_key(name: Any) -> str:
    """What the spellings of one subject or sequence share: `S3`, `s03` and `S-3` are one."""
    return re.sub(r"(?<=[^\W\d_])[ _-]+(?=\d)", "", class_key(name).casefold())


def spelling_of(name: str, known: Iterable[Any], key: Callable[[Any], str]) -> list[str]:
    """Those of the known names that are this one."""
    wanted = key(name)
    return [str(each) for each in known if key(each) == wanted]


def respelt(
    columns: Sequence[NDArray[Any]], key: Callable[[Any], str], listed: Sequence[str] = ()
) -> list[NDArray[Any]]:
    """Each name in its listed spelling, or else in its commonest. Numbers stay as they are."""
    found = {
        place: np.unique(column.astype(str), return_inverse=True, return_counts=True)
        for place, column in enumerate(columns)
        if column.ndim == 1 and column.dtype.kind in "US"
    }
    counts: Counter[str] = Counter()
    for names, _, each in found.values():
        counts.update(dict(zip(names.tolist(), each.tolist(), strict=True)))
    keys = {name: key(name) for name in counts}
    usual = {keys[name]: plain_name(name) for name, _ in reversed(counts.most_common())}
    usual |= {key(name): name for name in listed}
    result, kept = list(columns), set(listed)
    for place, (names, which, _) in found.items():
        spelt = [name if name in kept else usual[keys[name]] for name in names.tolist()]
        result[place] = np.array(spelt, str)[which]
    return result


def with_one_spelling(
    splits: Mapping[str, Samples], settings: DataSettings, classes: Mapping[str, Sequence[str]]
) -> dict[str, Samples]:
    """Spell each group and class alike in all splits. `classes` are those that have units."""
    values = {name: dict(samples.values) for name, samples in splits.items()}
    labels = {name: dict(samples.labels) for name, samples in splits.items()}

    def respell(parts: dict[str, dict[str, Any]], column: str, *how: Any) -> None:
        owners = [part for part in parts.values() if column in part]
        for owner, spelt in zip(owners, respelt([x[column] for x in owners], *how), strict=True):
            owner[column] = spelt

    for layer in {layer for part in values.values() for layer in part}:
        respell(values, layer, class_key, classes.get(layer) or settings.classes or ())
    groups = {label_key(name) for name in (settings.split.by, settings.sequence) if name}
    for label in {label for part in labels.values() for label in part}:
        if (key := label_key(label)) == "class":
            listed = settings.classes or [name for names in classes.values() for name in names]
            respell(labels, label, class_key, listed)
        elif key in groups or key == "sequence" or PERSON.fullmatch(key):
            respell(labels, label, group_key)
    return {k: replace(x, values=values[k], labels=labels[k]) for k, x in splits.items()}
