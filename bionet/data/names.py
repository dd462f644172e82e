"""One subject, sequence or class may be spelt in several ways: `S3` and `s3`, or `1` and `1.0`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Visible
from bionet.data.samples import Samples, label_key
from bionet.errors import DataError
from bionet.topology.data_schema import DataSettings

PERSON = re.compile(r"(subject|subj|participant|writer)_?(id|no|nr|num|number|code|name)?")
"""The keys of labels that say whose pattern a row is."""


def plain_name(name: Any) -> str:
    """A name without its padding, and a whole number without its decimals."""
    text = " ".join(unicodedata.normalize("NFC", str(name)).split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def class_key(name: Any) -> str:
    """A key that is equal for all spellings of a class. Case counts, as in genotypes `Aa`, `AA`."""
    text = plain_name(unicodedata.normalize("NFKC", str(name)))
    text = re.sub(
        r"(?<![\d.,])0+(?=\d)|(?:(?<=\w\w)|(?<=\d))\.$", "", text
    )  # leading zeros, a full stop
    return text if len(set(text.casefold())) == 1 else text.casefold()


def group_key(name: Any) -> str:
    """A key that is equal for all spellings of a subject or sequence: `S3`, `s03` and `S-3`."""
    return re.sub(r"(?<=[^\W\d_])[ _-]+(?=\d)", "", class_key(name).casefold())


def spelling_of(name: str, known: Collection[Any], key: Callable[[Any], str]) -> list[str]:
    """The known names that this one matches: itself if possible, or else its other spellings."""
    wanted = key(name)
    return [name] if name in known else [str(each) for each in known if key(each) == wanted]


def check_spelt_apart(names: Iterable[Any], source: object, kind: str, advice: str) -> None:
    """Refuse two names that may be spellings of one."""
    seen: dict[str, str] = {}
    for name in map(plain_name, names):
        if (other := seen.setdefault(class_key(name), name)) != name:
            raise DataError(
                f"{source}: {other!r} and {name!r} could be one {kind} or two. Spell them alike "
                f"if they are one. If they are two, {advice}."
            )


def respelt(
    columns: Sequence[NDArray[Any]], key: Callable[[Any], str], listed: Sequence[str] = ()
) -> list[NDArray[Any]]:
    """Each name in its listed spelling, or else in its commonest. Numbers stay as they are."""
    found = {
        place: np.unique(column.astype(str), return_inverse=True, return_counts=True)
        for place, column in enumerate(columns)
        if _is_text(column)
    }
    counts: Counter[str] = Counter()
    for names, _, each in found.values():
        counts.update(dict(zip(names.tolist(), each.tolist(), strict=True)))
    keys = {name: key(name) for name in counts}
    usual = {keys[name]: plain_name(name) for name, _ in reversed(counts.most_common())}
    claims = Counter(map(key, listed))
    usual |= {key(name): name for name in listed if claims[key(name)] == 1}
    result, kept = list(columns), set(listed)
    for place, (names, which, _) in found.items():
        spelt = [x if x in kept or claims[keys[x]] > 1 else usual[keys[x]] for x in names.tolist()]
        result[place] = np.array(spelt, str)[which]
    return result


def with_one_spelling(
    splits: Mapping[str, Samples],
    layers: Sequence[Visible],
    settings: DataSettings,
    classes: Mapping[str, Sequence[str]],
) -> dict[str, Samples]:
    """Spell each group and class alike in all splits. `classes` are those that have units."""
    values = {name: dict(samples.values) for name, samples in splits.items()}
    labels = {name: dict(samples.labels) for name, samples in splits.items()}
    source = next(iter(splits.values())).source

    def respell(parts: dict[str, dict[str, Any]], column: str, *how: Any) -> None:
        owners = [part for part in parts.values() if column in part]
        for owner, spelt in zip(owners, respelt([x[column] for x in owners], *how), strict=True):
            owner[column] = spelt

    for layer in layers:
        columns = [part[layer.name] for part in values.values() if layer.name in part]
        written = {plain_name(name) for x in columns if _is_text(x) for name in np.unique(x)}
        chosen = (settings.classes or ()) if layer.role == "output" else ()
        present = {class_key(name): name for name in chosen if name in written}
        for name in sorted(written.difference(chosen)):
            pair = present.get(class_key(name), name), name
            check_spelt_apart(pair, source, "class", "list both in data.classes")
        listed = classes.get(layer.name) or chosen
        # A layer with a unit for each spelling tells them apart.
        is_apart = not listed and len(written) == max(layer.size, 2)
        respell(values, layer.name, plain_name if is_apart else class_key, listed)
    for samples in splits.values():
        _check_sequences(samples, settings)
    for label in {label for part in labels.values() for label in part}:
        key = label_key(label)
        if key != "class" and (key == label_key(settings.split.by or "") or PERSON.fullmatch(key)):
            respell(labels, label, group_key)
        elif key == label_key(settings.sequence or "sequence"):
            respell(labels, label, plain_name)
    return {k: replace(x, values=values[k], labels=labels[k]) for k, x in splits.items()}


def _check_sequences(samples: Samples, settings: DataSettings) -> None:
    """Refuse adjacent sequences whose names differ only in spelling, since they may be one."""
    for label, names in samples.labels.items():
        if label_key(label) == label_key(settings.sequence or "sequence") and _is_text(names):
            for row in np.flatnonzero(names[1:] != names[:-1]):
                where = f"{samples.source}, {samples.place(row + 1)}"
                check_spelt_apart(names[row : row + 2], where, "sequence", "rename one")


def _is_text(column: NDArray[Any]) -> bool:
    return column.ndim == 1 and column.dtype.kind in "US"
