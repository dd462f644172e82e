"""Damage recordings at random, and check that each gives the same values or a RecordingError.

    python -m benchmarks.damage [--cases 1000] [--seed 0] [--no-checksums]

A case flips one bit or zeroes one sector of a run, a sweep, or the parts of an unfinished one.
Everything in it is then read, its network is rebuilt, and it is resumed. `--no-checksums` cuts
the checksums off first, which leaves files like those of format 1.
"""

import argparse
import hashlib
import multiprocessing
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest import mock

import h5py
import numpy as np

import bionet
from benchmarks.kills import VARYING, network, patterns
from bionet.experiments.sweeps import resume_sweep
from bionet.recording import parts, writer
from bionet.recording.tidy import TABLES
from bionet.topology import with_settings

KINDS = ("run", "unfinished run", "sweep", "unfinished sweep")
OUTCOMES = ("same", "refused", "other values", "traceback", "hang or crash")
"""From best to worst. A case counts as the worst outcome of any way of reading it."""
PATIENCE = 60
"""Seconds after which a case counts as a hang."""
NAME = "recording.h5"


class StoppedError(Exception):
    pass


def record(kind, folder):
    """Unfinished recordings get several pieces."""
    folder.mkdir()

    def stop(done, _):
        if kind.startswith("unfinished") and done >= 3:
            raise StoppedError

    given = {"data": patterns(), "record": folder / NAME, "progress": stop}
    with (
        mock.patch.object(writer, "CHECKPOINT_SECONDS", 0),
        mock.patch("bionet.experiments.sweeps.CHECKPOINT_SECONDS", 0),
        mock.patch.object(parts, "BLOCK_BYTES", 20_000 if kind.endswith("run") else 8_000),
        suppress(StoppedError),
    ):
        if kind.endswith("run"):
            graph = with_settings(network(4), {"record.traces": 1})
            simulation = bionet.Simulation(graph, 1, "compiled")
            simulation.on("epoch_ended", lambda event: stop(event.epoch - 1, None))
            simulation.train(**given | {"progress": None})
        else:
            vary = {"learning.rate": [0.1, 0.2, 0.3]}
            bionet.sweep(network(2), 2, vary, seed=1, timeline=[1], cores=1, **given).close()


def plain(value):
    """Every digit of a value, as something whose `repr` can be compared."""
    if hasattr(value, "columns"):
        return {name: plain(value[name].to_numpy()) for name in value}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key != "recording"}
    if isinstance(value, np.ndarray):
        return value.shape, value.tolist() if value.dtype == object else value.tobytes()
    return value


def readings(path):
    """Each way of reading, by name. One that is refused does not keep the others from a try."""
    try:
        rec = bionet.open_recording(path)
    except Exception as error:
        yield "open", mock.Mock(side_effect=error)
        return
    with rec:
        yield "attributes", lambda: (rec.attrs, rec.status, rec.origin, rec.versions)
        yield "summary", rec.summary
        yield "arrays", lambda: rec.store.read_many(rec.store.arrays())
        if is_run := rec.attrs["kind"] == "run":
            yield "graph", lambda: (rec.graph.graph, list(rec.graph.edges(data=True)))
            for table in (x for x in TABLES if x not in ("variables", "learning")):
                yield table, lambda table=table: rec.tidy(table)
            yield "traces", lambda: rec.traces("hidden").values
            yield "rebuilt", lambda: _rebuilt(rec)
        else:
            for table in ("cells", "replicates", "timeline"):
                yield table, lambda table=table: getattr(rec, table)
    yield "resumed", lambda: _resumed(path, is_run)


def _rebuilt(rec):
    return dict(bionet.Simulation.from_recording(rec).predict(patterns()))


def _resumed(path, is_run):
    if is_run:
        bionet.resume(path, patterns(), epochs=5)
    else:
        resume_sweep(path, patterns(), cores=1).close()
    with bionet.open_recording(path) as rec:
        return rec.store.read_many(x for x in rec.store.arrays() if x not in VARYING)


def read_everything(folder):
    """A digest of what each way of reading gives, or else the outcome that its error counts as."""
    found = {}
    for name, read in readings(folder / NAME):
        try:
            found[name] = hashlib.sha256(repr(plain(read())).encode()).hexdigest()
        except bionet.RecordingError:
            found[name] = "refused"
        except Exception:
            found[name] = "traceback"
    return found


def damage(folder, draw):
    """Every byte of the recording is as likely to be hit. Says what was done."""
    files = sorted(folder.rglob("*.h5"))
    (path,) = draw.choices(files, [each.stat().st_size for each in files])
    data = bytearray(before := path.read_bytes())
    while data == before:  # a sector may hold nothing but zeros already
        place, sector = draw.randrange(len(data)), draw.choice([0, 0, 512, 4096])
        if sector:
            place -= place % sector
            data[place : place + sector] = bytes(len(data[place : place + sector]))
        else:
            data[place] ^= 1 << draw.randrange(8)
    path.write_bytes(data)
    return f"{f'{sector} zeros' if sector else 'a flipped bit'} at byte {place} of {path.name}"


def outcome(found, expected):
    changed = [value for name, value in found.items() if value != expected.get(name)]
    named = (value if value in OUTCOMES else "other values" for value in changed)
    return max(named, key=OUTCOMES.index, default="same")


def _in_own_process(folder):
    """What `read_everything` gives, unless it hangs or crashes."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(read_everything(folder))
    )
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(PATIENCE) else {"all": "hang or crash"}
    except EOFError:
        return {"all": "hang or crash"}
    finally:
        process.kill()
        process.join()


def run_cases(folder, kind, cases, draw, checksums=True, read=read_everything):
    """Yields the damage and the outcome of each case."""
    original, copy = folder / "original", folder / "copy"
    record(kind, original)
    for path in () if checksums else original.rglob("*.h5"):
        h5py.File(path, "r+").close()
    expected = read_everything(shutil.copytree(original, copy))
    assert "open" not in expected and "traceback" not in expected.values(), expected
    for _ in range(cases):
        shutil.rmtree(copy)
        done = damage(shutil.copytree(original, copy), draw)
        yield done, outcome(read(copy), expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-checksums", dest="checksums", action="store_false")
    options = parser.parse_args()
    draw, total = random.Random(options.seed), Counter()
    for place, kind in enumerate(KINDS):
        cases, tally = len(range(place, options.cases, len(KINDS))), Counter()
        with tempfile.TemporaryDirectory() as folder:
            each = run_cases(Path(folder), kind, cases, draw, options.checksums, _in_own_process)
            for done, result in each:
                tally[result] += 1
                if result not in OUTCOMES[:2] and options.checksums:
                    print(f"  {result} after {done}")
        print(f"{kind}: " + ", ".join(f"{tally[x]} {x}" for x in OUTCOMES), flush=True)
        total += tally
    print("in all: " + ", ".join(f"{total[x]} {x}" for x in OUTCOMES))
    sys.exit(options.checksums and any(total[x] for x in OUTCOMES[2:]))


if __name__ == "__main__":
    main()
