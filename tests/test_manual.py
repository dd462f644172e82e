"""The README and each page of docs/ run from top to bottom, in an empty folder.

Shell and Python blocks are run, and Python blocks share their names. Comments, which readers do not
see, say what else to do with the block that follows:

    <!-- not run: REASON -->        only parse it: it needs real data, a network or minutes
    <!-- not run below: REASON -->  the same for the rest of the page
    <!-- file: NAME -->             save it
    <!-- setup: COMMAND -->         first make what the page takes for granted
    <!-- fails -->                  its commands are refused as bad input
    <!-- output -->                 the block before it printed this, numbers apart
"""

import ast
import re
import shlex
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

import bionet
import bionet.cli
from bionet.cli.options import load_graph
from bionet.data import downloads
from bionet.experiments.studies.description import read_study
from bionet.model.inhibition import INHIBITIONS
from bionet.model.plasticity import BOUNDED, RULES
from bionet.model.protocols import PROTOCOLS
from bionet.model.units import UNITS
from bionet.plan import build_plan
from bionet.topology import bundled_topologies
from bionet.topology.yaml_text import load_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SHELLS = ("sh", "bash", "console")
MARKS = ("not run", "not run below", "file", "setup", "fails", "output")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@dataclass
class Block:
    line: int
    language: str
    text: str
    marks: dict


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    marks, lasting = {}, {}
    for token in tokens(page):
        comments = re.findall(r"<!--(.*?)-->", token.content, re.DOTALL)
        for comment in comments if token.type == "html_block" else ():
            mark, _, value = (part.strip() for part in comment.partition(":"))
            assert mark in MARKS, f"{page.name}:{token.map[0] + 1}: unknown mark {mark!r}"
            assert value or mark in ("fails", "output"), f"{page.name}: {mark} needs its value"
            if mark == "setup":
                yield Block(token.map[0] + 1, "sh", value, {})
            elif mark == "not run below":
                lasting["not run"] = value
            else:
                marks[mark] = value
        if token.type == "fence":
            yield Block(token.map[0] + 1, token.info.strip(), token.content, lasting | marks)
            marks = {}


def commands(block):
    """Each command's words, without where its output goes."""
    for line in block.text.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        while words and re.match(r"[A-Z_]+=", words[0]):
            del words[0]
        if words:
            yield words[: next((i for i, w in enumerate(words) if w in (">", "|", "&&")), None)]


@pytest.fixture(scope="module")
def program():
    """The commands of the real command line, by name."""
    for module in iter_modules(bionet.cli.__path__):
        import_module(f"bionet.cli.{module.name}")
    return typer.main.get_command(bionet.cli.app).commands


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(downloads, "_fetch", lambda name, *_: pytest.fail(f"it downloads {name}"))


def parse_command(words, program, may_fail):
    match words:
        case ["bionet", name, *arguments]:
            given = program[name].make_context(name, arguments).params
            if given.get("topology") in bundled_topologies() and not may_fail:
                build_plan(load_graph(given["topology"], given["settings"]))
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        case ["python", "-m", module, *_]:
            assert list(ROOT.glob(module.replace(".", "/") + "*")) or find_spec(module)
        case ["python", script, *_]:
            assert (ROOT / script).is_file()


def parse_python(text):
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Attribute(ast.Name("bionet"), name):
                assert hasattr(bionet, name) or find_spec(f"bionet.{name}")
            case ast.ImportFrom(module, names) if module.startswith("bionet"):
                found = __import__(module, fromlist=[each.name for each in names])
                assert all(hasattr(found, each.name) for each in names)


def parse_yaml(text):
    settings, path = load_yaml(text, "the block")[0], Path("block.yaml")
    path.write_text(text, encoding="utf-8")
    if {"nodes", "edges"} <= {*map(str, settings)}:
        build_plan(bionet.read_topology(path))
    elif "sweeps" in settings:
        read_study(path)


@each_page
def test_every_block_parses(page, program, folder):
    for block in blocks(page):
        print(f"{page.name}:{block.line}")
        if block.language in SHELLS:
            for words in commands(block):
                parse_command(words, program, "fails" in block.marks)
        elif block.language == "python":
            parse_python(block.text)
        elif block.language == "yaml":
            parse_yaml(block.text)


def run_command(words, status, capsys):
    is_study = words[1:2] == ["reproduce"] and "--print" not in words
    assert words[0] == "bionet" and not is_study, f"mark it as not run: {shlex.join(words)}"
    with pytest.raises(SystemExit) as ended:
        bionet.cli.main(words[1:])
    printed = "".join(capsys.readouterr())
    assert ended.value.code == status, f"{shlex.join(words)}\n{printed}"
    return printed


def wording(text):
    return " ".join(re.sub(r"\d[\d,.]*", "N", text).split())


@each_page
def test_a_page_runs_in_order(page, folder, capsys):
    names, printed = {"__name__": "__main__"}, ""
    for block in blocks(page):
        if "file" in block.marks:
            Path(block.marks["file"]).write_text(block.text, encoding="utf-8")
        elif "not run" in block.marks:
            continue
        elif "output" in block.marks:
            assert wording(block.text) in wording(printed)
        elif block.language in SHELLS:
            status = 2 if "fails" in block.marks else 0
            printed = "".join(run_command(words, status, capsys) for words in commands(block))
        elif block.language == "python":
            exec(compile("\n" * block.line + block.text, page, "exec"), names)
            printed = capsys.readouterr().out


def anchors(page):
    found = tokens(page)
    headings = (found[i + 1].content for i, x in enumerate(found) if x.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the heading of each link or image within the repository."""
    for child in (child for token in tokens(page) for child in token.children or ()):
        link = urlsplit(child.attrs.get("href") or child.attrs.get("src") or "none:")
        if not link.scheme:
            path = page.parent / unquote(link.path) if link.path else page
            yield path.resolve(), unquote(link.fragment)


@each_page
def test_links_resolve(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {path for path, _ in links(PAGES[0])}


def test_every_command_and_option_is_described(program):
    shared, *sections = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("\n## ")
    for name, command in program.items():
        own = [text for text in sections if name in re.findall(r"\w+", text.split("\n")[0])]
        assert own, f"{name} has no section"
        described = re.findall(r"--?[\w-]+", shared + own[0])
        for option in (each.opts for each in command.params if each.opts[0].startswith("-")):
            assert set(option) & set(described), f"{name} {option[0]} is not described"


def test_the_page_of_models_has_the_codes_formulas():
    text = "".join((ROOT / f"docs/{x}.md").read_text("utf-8") for x in ("models", "leabra"))
    text = text.replace("`unit: ", "`").replace("`protocol: ", "`")
    formulas = [
        *(*UNITS, *INHIBITIONS, *RULES, *PROTOCOLS),
        *(formula for unit in UNITS.values() for formula in (unit.transfer, unit.slope) if formula),
        *(rule.change for rule in RULES.values() if not rule.is_bounded),
        *(BOUNDED.effective, BOUNDED.error, BOUNDED.correction, BOUNDED.bias),
    ]
    assert not [formula for formula in formulas if f"`{formula}`" not in text]


@pytest.mark.parametrize("mechanism", [UNITS["leabra"], INHIBITIONS["leabra_fffb"], RULES["xcal"]])
def test_every_parameter_of_leabra_is_mapped_with_its_default(mechanism):
    text = (ROOT / "docs/emergent.md").read_text(encoding="utf-8")
    assert not [k for k, x in mechanism.parameters.items() if f"`{k}` ({x:g})" not in text]
