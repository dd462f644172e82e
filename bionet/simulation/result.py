"""The result of a run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from bionet.measures.scores import Scores
from bionet.measures.splits import describe_splits
from bionet.plan import Weights
from bionet.scheduler.run import Run


@dataclass(frozen=True)
class Result(Mapping[str, Any]):
    """The outcome of `Simulation.train`. As a mapping it is what `bionet run --json` prints.

    `result["test"]["accuracy"]` is a split's score under the last weights.
    """

    seed: int
    engine: str
    epochs: int
    solved: bool
    """Whether every training pattern is answered rightly."""
    stopped: str
    """Why training ended: `goal`, `patience`, `event` or `epochs`."""
    unsettled: int
    """Training phases that had not settled by their last step."""
    trials: int
    train_seconds: float
    """The time spent in training and in the tests between epochs, without compiling."""
    splits: Mapping[str, Scores]
    recording: Path | None = None
    best_epoch: int | None = None
    """The epoch that did best on the validation split, if there is one."""
    unfired_events: list[int] = field(default_factory=list)
    """The scheduled events, by their numbers, whose moment never came."""
    best_weights: Weights | None = field(default=None, repr=False)

    def as_dict(self) -> dict[str, Any]:
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.repr and f.name != "splits"}
        return {**own, "recording": self.recording and str(self.recording), **self.splits}

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return len(self.as_dict())


def summarise(run: Run, engine: str, recording: Path | None = None) -> Result:
    return Result(
        seed=run.plan.seed,
        engine=engine,
        epochs=run.engine.epoch,
        solved=bool(run.scores["train"].get("solved", False)),
        stopped=run.outcome,
        unsettled=run.unsettled + run.engine.unsettled_in_epoch,
        trials=run.trials,
        train_seconds=run.seconds,
        splits=describe_splits(run.plan, run.data, run.scores),
        recording=recording,
        best_epoch=run.best_epoch,
        unfired_events=run.queue.unfired,
        best_weights=run.best_weights,
    )
