"""The JSON Schema of a YAML graph file, for editors. `make schema` writes it to docs/."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from bionet.topology.schema import Experiment

_NULL = {"type": "null"}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        """Rename the bounds that pydantic checks after a validator to JSON Schema's keywords."""
        generated = super().generate_inner(schema)
        return {_BOUNDS.get(key, key): value for key, value in generated.items()}

    def model_field_schema(self, schema: Any) -> dict[str, Any]:
        """Allow null for every key, where it stands for the default."""
        field = super().model_field_schema(schema)
        notes: dict[str, Any] = {
            key: field.pop(key) for key in ("default", "description") if key in field
        }
        forms = field["anyOf"] if set(field) == {"anyOf"} else [field]
        return {**notes, "anyOf": [*(f for f in forms if f != _NULL), _NULL]}


def json_schema() -> dict[str, Any]:
    """The keys and the types of their values. That they fit together is for `bionet check`."""
    schema = Experiment.model_json_schema(schema_generator=_Generator)
    edge, name = schema["$defs"]["Edge"], {"type": ["string", "number"]}
    parts = {
        "$schema": {"type": "string"},
        "directed": {"type": "boolean", "default": True},
        "nodes": {
            "type": "object",
            "minProperties": 1,
            "additionalProperties": {"anyOf": [{"$ref": "#/$defs/Node"}, _NULL]},
        },
        "edges": {
            "type": ["array", "null"],
            "items": {
                **edge,
                "properties": {
                    "source": name,
                    "target": name,
                    "name": {"type": ["string", "null"]},
                    **edge["properties"],
                },
                "required": ["source", "target"],
            },
        },
    }
    return {
        "$schema": _Generator.schema_dialect,
        **schema,
        "title": "bionet graph file",
        "description": "A network, and how it settles, learns and is tested.",
        "properties": {**parts, **schema["properties"]},
        "required": ["nodes"],
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(json_schema(), indent=1) + "\n", encoding="utf-8")
