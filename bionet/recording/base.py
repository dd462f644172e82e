"""What the readers of runs and of sweeps share."""

import json
from collections.abc import Collection
from os import PathLike
from typing import Any, Self

from bionet.errors import RecordingError, suggest
from bionet.recording.store import Store


class Reader:
    """An open recording of one `kind`, which must hold the `needed` arrays or attributes."""

    def __init__(self, path: str | PathLike[str], kind: str, needed: Collection[str]) -> None:
        self.store = store = Store(path)
        self.path, self.attrs, self.status = store.path, store.attrs, store.status
        if (found := self.attrs["kind"]) != kind:
            wanted = "single run" if kind == "run" else kind
            raise RecordingError(f"{self.path} records a {found}, and this needs a {wanted}")
        for name in (*needed, "origin", "seed", "versions"):
            if name not in store and name not in self.attrs:
                raise RecordingError(f"{self.path} is damaged: it lacks its {name}")
        self.seed = int(self.attrs["seed"])
        self.versions: dict[str, str] = json.loads(self.attrs["versions"])
        self.origin: dict[str, Any] = store.document("origin")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def known(self, what: str, name: object, names: Collection[str]) -> str:
        """The name as text, if it is one of these."""
        if str(name) not in names:
            raise RecordingError(f"{self.path} has no {what} {name!r}. {suggest(name, names)}")
        return str(name)
