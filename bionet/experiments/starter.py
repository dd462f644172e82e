"""A commented graph file to start from, with layers and settings that suit some data."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from bionet.data import load_data
from bionet.data.infer_layers import Needed, needed_layers
from bionet.data.names import PERSON
from bionet.data.samples import label_key
from bionet.data.sources import read_source
from bionet.topology.data_paths import is_built_in, relative_source
from bionet.topology.data_schema import DataSettings

ENOUGH_TO_SPLIT = 100
"""The fewest patterns that get a test split. With fewer, the task is to learn them all."""
TRIALS = 100_000
"""About how long a network trains on a sample of data."""


def starter(source: str, folder: Path, targets: Sequence[str] = ()) -> str:
    """The text of a graph file in this folder. The data are read, to check that they suit it."""
    layers = needed_layers(source, targets)
    settings = DataSettings(columns={x.name: x.columns for x in layers if x.columns})
    splits = read_source(source, settings, layers, 0, {})
    scale = {
        layer.name: "minmax"
        for layer in layers
        for values in (split.values.get(layer.name) for split in splits.values())
        if values is not None and values.ndim > 1 and (values.min() < 0 or values.max() > 1)
    }
    data = load_data(source, settings.model_copy(update={"scale": scale}), layers, 0)
    train = data.splits["train"]
    inputs, outputs = ([x for x in layers if x.role == role] for role in ("input", "output"))
    measured = any(x.columns for x in layers) or any(x.pictures for x in splits.values())
    graded = any(((a := train.arrays[x.name]) * (1 - a)).any() for x in outputs)
    # A set of binary associations is meant to be memorised, so only other data get split.
    is_sample = len(train) >= ENOUGH_TO_SPLIT and (measured or graded or bool(data.classes))
    lacking = [name for name in ("validation", "test") if name not in data.splits]
    held_out = dict.fromkeys(lacking, 0.15) if is_sample and outputs else {}
    group = next((k for k in train.labels if PERSON.fullmatch(label_key(k))), None)
    drive = sum(float((train.arrays[x.name] ** 2).sum(axis=1).mean()) for x in inputs)
    hidden = _hidden_size(inputs, outputs)
    place = source if is_built_in(source) else str(Path(source).expanduser().resolve())
    template = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        line_statement_prefix="%",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    template.filters["yaml"] = _written
    return template.get_template("starter.yaml.jinja").render(
        source=relative_source(place, folder.resolve()),
        inputs=inputs,
        outputs=outputs,
        hidden="hidden" + "_" * any(x.name == "hidden" for x in layers),
        size=hidden,
        # An update moves a unit's net input by the rate times the squared length of its input.
        input_rate=float(f"{min(2, 20 / (1 + drive)):.1g}"),
        rate=float(f"{8 / hidden:.1g}"),
        sigma=float(f"{2 / math.sqrt(1 + drive):.1g}"),
        is_sample=is_sample,
        epochs=max(5, TRIALS // len(train)),
        columns=settings.columns,
        left_out=[name for layer in layers for name in layer.left_out],
        scale=scale,
        held_out=held_out,
        group=group if group and len(set(train.labels[group])) >= 5 else None,
    )


def _hidden_size(inputs: Sequence[Needed], outputs: Sequence[Needed]) -> int:
    mean = math.sqrt(sum(x.size for x in inputs) * max(1, sum(x.size for x in outputs)))
    return min(512, max(16, 2 ** round(math.log2(3 * mean))))


def _written(value: Any) -> str:
    """A value in YAML's flow style. Text is quoted unless it is plainly a word or a path."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(\.*/)*[a-z_][\w./-]*", value, re.A | re.I):
        return f'"{value}"' if value.lower() in ("null", "true", "false") else value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
