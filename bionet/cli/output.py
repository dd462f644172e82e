"""What commands print. Users' text is never read as markup or as a terminal's control codes."""

import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from bionet.measures.score_names import (
    TITLES,
    accuracy_advice,
    score_text,
    suited_measures,
    table_measures,
)
from bionet.shell import command_line


def _printable(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", _spelled, str(text))


def _spelled(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def say(text: object = "") -> None:
    typer.echo(_printable(text))


def warn(text: object) -> None:
    typer.echo(_printable(text), err=True)


def print_json(document: Any) -> None:
    from bionet.recording.names import to_json

    typer.echo(to_json(document, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the others right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for place, title in enumerate(header):
        justify: Any = "left" if place < left else "right"
        table.add_column(Text(_printable(title)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as captured:
        console.print(table)
    typer.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f} %"


def latest_scores(
    latest: Mapping[str, Any], splits: Mapping[str, Mapping[str, Any]]
) -> Iterator[str]:
    """Each tested split's main score in one epoch's measures, beside its baseline, as text."""
    for name, split in splits.items():
        for key in suited_measures(split):
            if (text := score_text(key, latest.get(f"{name}_{key}"))) != "-":
                constant = split.get("baseline", {}).get(key) if key != "r2" else None
                beside = f" (constant {score_text(key, constant)})" * (constant is not None)
                yield f"{name} {TITLES[key]} {text}{beside}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def out_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,}"


def size_of(count: float) -> str:
    """Bytes, in a unit that suits."""
    unit, name = next((u, n) for u, n in ((1e9, "GB"), (1e6, "MB"), (0, "kB")) if count >= u)
    return f"{count / (unit or 1e3):,.1f} {name}"


@contextmanager
def progress_bar(unit: str, total: float | None) -> Iterator[Callable[[float, str], None]]:
    """Gives `advance(done, note)`. It draws on stderr, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, note: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(unit, markup=False),
        progress.MofNCompleteColumn(),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, note: bar.update(task, completed=done, description=_printable(note))


@contextmanager
def on_interrupt(last_words: Callable[[], None]) -> Iterator[None]:
    """On Ctrl+C or SIGTERM, call `last_words`, and exit as a shell expects."""

    def terminate(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    previous = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        last_words()
        raise typer.Exit(128 + (interrupt.args or [signal.SIGINT])[0]) from None
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def interruptible(recording: Path) -> Iterator[None]:
    """On Ctrl+C or SIGTERM, say how to go on with the recording."""
    from bionet.recording.store import HEAD, parts_folder

    def advise() -> None:
        if (parts_folder(recording) / HEAD).exists():
            warn(f"Interrupted. Go on with: {command_line(['bionet', 'resume', recording])}")

    try:
        with on_interrupt(advise):
            yield
    finally:
        with suppress(OSError):
            parts_folder(recording).rmdir()  # a name that was reserved, but never used


def print_sources(splits: Mapping[str, Mapping[str, Any]]) -> None:
    for name, split in splits.items():
        say(f"{name}: {counted(split['patterns'], 'pattern')} from {split['source']}")
        if clipped := split.get("clipped"):
            say(f"  {counted(clipped, 'input value')} beyond the fitted scale, and so clipped")


def print_scores(splits: Mapping[str, Mapping[str, Any]]) -> None:
    """Each split's source, size and scores, by direction and layer, beside its baseline."""
    print_sources(splits)
    keys = table_measures(splits.values())
    rows = []
    for name, split in splits.items():
        two_way = "backward" in split
        directions = {f"{name}, forward" if two_way else name: split} if "rmse" in split else {}
        for title, scores in (directions | {f"{name}, backward": split.get("backward")}).items():
            if scores:
                rows.append((title, scores))
                layers = scores["layers"] if len(scores["layers"]) > 1 else {}
                rows += [(f"  layer {k}", each) for k, each in layers.items()]
            if scores is split:
                rows.append(("  constant output", split["baseline"]))
    if rows:
        say()
        texts = [[title, *(score_text(key, x.get(key)) for key in keys)] for title, x in rows]
        print_table(["", *(TITLES[key] for key in keys)], texts)
    if advice := accuracy_advice(splits.values()):
        say(advice)


def print_result(result: Mapping[str, Any], network: Mapping[str, Any]) -> None:
    """What `run`, `resume` and `show` say of a finished run."""
    splits = {name: split for name, split in result.items() if isinstance(split, Mapping)}
    ending = {"goal": "Reached its goal", "patience": "Stopped improving", "epochs": "Ended"}
    ending["event"] = "Stopped by an event"
    verdict = "solved" if result["solved"] else "not solved"
    say(
        f"{ending[result['stopped']]} after {counted(result['epochs'], 'epoch')}"
        f" ({counted(result['trials'], 'trial')}, {result['train_seconds']:.2f} s)"
        + (f": {verdict}." if "rmse" in splits["train"] else ".")
    )
    print_scores(splits)
    say()
    if result["best_epoch"] is not None:
        say(f"Best on the validation split: epoch {result['best_epoch']}, whose weights are kept.")
    if unfired := result.get("unfired_events"):
        say(f"Events that never fired, counting from 0: {', '.join(map(str, unfired))}.")
    in_training = out_of(result["unsettled"], result["trials"] * len(network["phases"]))
    in_tests = unsettled_in_tests(splits, network)
    say(f"Unsettled phases: {in_training} in training, {in_tests} in the last tests.")
    if result["unsettled"] or any(split["unsettled"] for split in splits.values()):
        say(_why_unsettled(network))


def _why_unsettled(network: Mapping[str, Any]) -> str:
    fixed = network.get("fixed_steps", {})  # which bionet 0.1.0 did not record
    if len(fixed) < len(network["phases"]):
        return (
            "These were still moving at their last step, which settling.max_steps or "
            "settling.steps sets."
        )
    lengths = ", ".join(f"{counted(steps, 'step')} of {name}" for name, steps in fixed.items())
    return f"These were still moving when their set time was up ({lengths}), which is no error."


def unsettled_in_tests(splits: Mapping[str, Mapping[str, Any]], network: Mapping[str, Any]) -> str:
    """How many phases of the last tests did not settle.

    A test stops after the last scored phase.
    """
    phases = network["phases"]
    answering = [phases.index(each["phase"]) + 1 for each in network["readouts"].values()]
    count, patterns = (sum(x[key] for x in splits.values()) for key in ("unsettled", "patterns"))
    return out_of(count, patterns * max(answering, default=0))
