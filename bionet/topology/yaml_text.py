"""YAML text to plain values and back, with YAML 1.2's numbers, line numbers and limits.

libyaml parses and emits. Values are built here from its events, because loaders expand alias
bombs, overflow on deep nesting, and read a layer called `on` or `01` as something else.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from bionet.errors import TopologyError
from bionet.topology.limits import MAX_ALIASED, MAX_DEPTH, TOO_DEEP, check_nesting
from bionet.topology.origin import Key, Origin

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_REAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r"(?i)[-+.0-9=<].*|y|n|yes|no|on|off", re.DOTALL)
"""Text that some YAML reader takes for a number, a date or a switch."""


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else _WORDS.get(text, text)


def load_yaml(text: str | bytes, file: str) -> tuple[Any, Origin]:
    """The one document in the text, and the line of each key in it."""
    try:
        return _Loader(text, file).document()
    except yaml.MarkedYAMLError as invalid:
        problem = f"this is not valid YAML: {invalid.problem}"
        if invalid.context_mark:
            problem += f" {invalid.context} that starts on line {invalid.context_mark.line + 1}"
        if "cannot start any token" in problem or "tab character" in problem:
            problem += ". Indent with spaces, not tabs, and quote text that starts with a symbol"
        line = invalid.problem_mark.line
        encoded = text.encode() if isinstance(text, str) else text
        if "\xa0".encode() in b"".join(encoded.splitlines()[max(line - 1, 0) : line + 1]):
            problem += ". There is a no-break space here or on the line above: type a plain one"
        raise TopologyError(f"{file}:{line + 1}: {problem}.") from None
    except (yaml.YAMLError, UnicodeError) as invalid:
        problem = str(invalid).splitlines()[0]
        raise TopologyError(f"{file}: this is not UTF-8 text ({problem}). Save it so.") from None


class _Loader:
    def __init__(self, text: str | bytes, file: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self.origin = Origin(file)
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0
        self.aliased = 0

    def document(self) -> tuple[Any, Origin]:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), ())
                if found is not None and value is not None:
                    raise self.error(event, "a second document starts here. Keep one in a file.")
                found = found if value is None else value
        if self.aliased:
            check_nesting(found, self.origin)
        return found, self.origin

    def error(self, event: Any, problem: str) -> TopologyError:
        return TopologyError(f"{self.origin.file}:{event.start_mark.line + 1}: {problem}")

    def value(self, event: Any, key: Key) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if event.tag and not re.fullmatch("tag:yaml.org,2002:(str|int|float|map|seq)", event.tag):
            raise self.error(event, f"a graph file holds plain values, not the tag {event.tag}")
        before = self.values
        self.values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            is_name = len(key) == 3 and key[0] == "edges" and key[2] in ("source", "target")
            is_text = event.tag.endswith("str") if event.tag else event.style
            value = event.value if is_name or is_text else _scalar(event.value)
        elif len(key) >= MAX_DEPTH:
            raise self.error(event, TOO_DEEP)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self.mapping(key)
        else:
            value = self.sequence(key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"no finished value above has the anchor &{event.anchor}")
        value, size = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            problem = f"by here, aliases stand for {self.aliased:,} values"
            raise self.error(event, f"{problem}, and the limit is {MAX_ALIASED:,}")
        return value

    def sequence(self, key: Key) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            place = (*key, len(items))
            if isinstance(event, yaml.MappingStartEvent | yaml.AliasEvent):
                self.origin.lines[place] = event.start_mark.line + 1
            items.append(self.value(event, place))
        return items

    def mapping(self, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, "a key must be a name")
            place = (*key, name := event.value)
            if name in own:
                first = self.origin.lines[place]
                raise self.error(event, f"{name} is given twice, first on line {first}. Keep one.")
            value = self.value(next(self.events), place)
            if name == "<<" and not event.style:
                for part in value if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise self.error(event, "<< merges keys and values, as in <<: *anchor")
                    merged = part | merged
            else:
                own[name] = value
                self.origin.lines[place] = event.start_mark.line + 1
        return merged | own


def dump_yaml(document: dict[str, Any]) -> str:
    """Text in the style of the bundled files: a line for each short mapping or row of numbers."""
    events = [
        yaml.StreamStartEvent(),
        yaml.DocumentStartEvent(),
        *_events(document, 0),
        yaml.DocumentEndEvent(),
        yaml.StreamEndEvent(),
    ]
    return str(yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=100))


def _events(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        flat = not any(isinstance(item, dict | list) for item in items)
        if isinstance(value, dict):
            flow = depth > 0 and (flat or depth > 1) and len(repr(value)) < 110
            yield yaml.MappingStartEvent(None, None, True, flow_style=flow)
            for key, item in value.items():
                yield from _events(str(key), depth + 1)
                yield from _events(item, depth + 1)
            yield yaml.MappingEndEvent()
        else:
            yield yaml.SequenceStartEvent(None, None, True, flow_style=flat)
            for item in value:
                yield from _events(item, depth + 1)
            yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        bare = value not in _WORDS and not _NEEDS_QUOTES.fullmatch(value)
        style = "|" if "\n" in value else None
        yield yaml.ScalarEvent(None, None, (bare, True), value, style=style)
    else:
        # YAML 1.1 readers take 1e-08 for text, and 1.0e-08 for a number.
        text = "null" if value is None else re.sub(r"^(-?\d+)e", r"\1.0e", repr(value).lower())
        yield yaml.ScalarEvent(None, None, (True, False), text)
