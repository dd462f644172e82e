"""Splits that the data state themselves, in a column or an array such as `split`."""

import re
from collections.abc import Collection

import numpy as np

from bionet.data.names import plain_name
from bionet.data.samples import Samples, label_key
from bionet.data.sequences import check_whole, with_sequences
from bionet.data.splits import SPLITS
from bionet.errors import DataError
from bionet.topology.data_schema import DataSettings

_WORDS = {
    "train": "train|training|trn|tr",
    "validation": "validation|validate|validating|valid|val|va|dev|devel|development",
    "test": "test|testing|tst|te|holdout|heldout",
    "novel": "novel",
}
_MEANINGS = {word: split for split, words in _WORDS.items() for word in words.split("|")}
_SWITCHES = dict.fromkeys(("1", "true", "t", "yes", "y"), True)
_SWITCHES |= dict.fromkeys(("0", "false", "f", "no", "n"), False)
_IF_NOT = "If it marks no split, write data.split: {test: 0}."

SPLIT_KEYS = re.compile(
    r"(data_?)?(split|set|subset|partition|fold)|split_?(name|type|label)|train_?test(_?split)?"
    r"|is_?(train|test)(ing)?"
)
"""The keys of labels that may well be meant as the split."""


def split_named(word: str) -> str | None:
    """The split that a word such as `Training`, `val` or `test set` stands for."""
    return _MEANINGS.get(re.sub(r"(set|data|split)$", "", label_key(word).replace("_", "")))


def meanings(key: str, words: Collection[str]) -> dict[str, str | None] | None:
    """The split that each distinct value of a label stands for, if the label states splits.

    An unclear value maps to None.
    """
    switches = {word: _SWITCHES.get(plain_name(word).casefold()) for word in words}
    is_switch = {True, False} == {switches[word] for word in words if word.strip()}
    flagged = split_named(key.removeprefix("is")) if len(key) > 3 else None
    if is_switch and flagged in ("train", "test") and key not in ("training", "testing"):
        other = "test" if flagged == "train" else "train"
        return {k: None if on is None else flagged if on else other for k, on in switches.items()}
    found = {word: split_named(word) for word in words}
    named = set(found.values())
    if key == "split" or (SPLIT_KEYS.fullmatch(key) and (is_switch or named & {"train", "test"})):
        return found
    # A label of another name must hold two split names and little else: `train` is also a class.
    unclear = list(found.values()).count(None)
    named = {split for word, split in found.items() if len(word.strip()) > 2}
    return found if "train" in named and named & {"test", "validation"} and unclear <= 2 else None


def own_splits(samples: Samples, settings: DataSettings, whole: bool) -> dict[str, Samples]:
    """Divide the samples as their own label says. With no such label, all are for training.

    A label that only may state splits is an error, unless the data are to be scored `whole`.
    """
    taken = {label_key(column) for columns in samples.columns.values() for column in columns}
    # If the graph chooses the test patterns, only a label called `split` conflicts with it.
    is_chosen = settings.split.test is not None or settings.split.novel is not None
    stated = {}
    for label, values in samples.labels.items():
        key = label_key(label)
        if key == label_key(settings.split.by or "") and (is_chosen or key == "split"):
            continue
        if key == "split" or not (is_chosen or key in taken or key == "class"):
            words, which = np.unique(values.astype(str), return_inverse=True)
            if (key == "split" or len(words) <= 32) and (found := meanings(key, words.tolist())):
                stated[label] = np.array([split or "" for split in found.values()])[which]
    sure = {label: own for label, own in stated.items() if SPLIT_KEYS.fullmatch(label_key(label))}
    for label, own in () if sure or whole else stated.items():
        held = samples.labels[label][np.isin(own, ("test", "validation")).argmax()]
        raise DataError(
            f"{samples.source}: {label!r} could mark a split, or only label the patterns. If it "
            f"marks one, call it `split` with train and test as values, or write data.split: "
            f"{{by: {label}, test: ['{held}']}}. {_IF_NOT}"
        )
    if not sure:
        return {"train": samples}
    stated = {label: own for label, own in sure.items() if label_key(label) == "split"} or sure
    (label, own), *others = stated.items()
    for row in np.flatnonzero(own == ""):
        raise DataError(
            f"{samples.source}, {samples.place(row)}: {label!r} is '{samples.labels[label][row]}', "
            f"which is no split. Write train, validation or test; or say which to hold out, as in "
            f"data.split: {{by: {label}, test: ['{samples.labels[label][row]}']}}. "
            f"{'If it marks no split, rename it.' if label_key(label) == 'split' else _IF_NOT}"
        )
    for other in (name for name, splits in others if (splits != own).any()):
        raise DataError(
            f"{samples.source}: {label!r} and {other!r} state different splits. "
            "Call the right one `split`."
        )
    samples = with_sequences(samples, settings.sequence)
    splits = {name: samples.take(own == name, f"{name} rows") for name in SPLITS if name in own}
    check_whole(samples, splits.values(), f"the {label} column")
    return splits
