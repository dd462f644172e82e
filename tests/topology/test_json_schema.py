import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bionet.topology import bundled_topologies, schema
from bionet.topology.json_schema import json_schema
from bionet.topology.section import Section
from bionet.topology.yaml_text import load_yaml

PUBLISHED = Path(__file__).parents[2] / "docs" / "graph-file.schema.json"


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(generated := json_schema())
    return Draft202012Validator(generated)


def test_the_published_schema_is_current():
    assert json.loads(PUBLISHED.read_text()) == json_schema(), "run `make schema`"


@pytest.mark.parametrize("name", bundled_topologies())
def test_it_accepts_the_bundled_topologies(validator, name):
    validator.validate(load_yaml(bundled_topologies()[name].read_bytes(), name)[0])


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("nodes: {a: }", True),
        ("nodes: {a: {bias: none, inhibition: fffb, shape: null}}", True),
        ("nodes: {a: {sahpe: 2}}", False),
        ("nodes: {a: {role: outptu}}", False),
        ("nodes: {a: {dropout: 1}}", False),
        ("nodes: {a: }\nedges: [{source: a}]", False),
        ("nodes: {a: }\nlearning: {rate: -1}", False),
        ("learning: {rate: 1}", False),
    ],
)
def test_it_tells_right_from_wrong(validator, text, valid):
    assert validator.is_valid(load_yaml(text, "net.yaml")[0]) == valid


def test_the_reference_names_every_key_outside_data():
    page = (PUBLISHED.parent / "graph-files.md").read_text(encoding="utf-8")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", page, re.DOTALL))))
    sections = [x for x in Section.__subclasses__() if x.__module__ == schema.__name__]
    sections += [child for section in sections for child in section.__subclasses__()]
    keys = {key for section in sections for key in section.model_fields}
    # `when` is how the word in `stop: never` is held.
    assert keys - words == {"when"}
