"""A damaged recording gives the same values or a RecordingError."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import bionet
from bionet.recording.checksums import BLOCK
from bionet.recording.parts import Parts
from bionet.recording.store import Store
from bionet.writing import whole_file

ROWS = np.random.default_rng(0).random((100, 400))


def python(*arguments, timeout=None):
    command, root = [sys.executable, *map(str, arguments)], Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=timeout)


@pytest.fixture
def path(tmp_path):
    with Parts.create(tmp_path / "any.h5", "run") as parts:
        parts.append("rows", ROWS, ["row", "column"])
        parts.put_document("note", "naïve")
        parts.finish()
    return tmp_path / "any.h5"


def overwrite(path, place, new):
    with path.open("r+b") as file:
        file.seek(place)
        file.write(new)


def read(path, rows=None):
    with Store(path) as store:
        return store.read("rows", rows)


@pytest.mark.skipif(os.name != "posix", reason="each case is a forked process")
def test_random_damage_gives_no_other_value():
    done = python("-m", "benchmarks.damage", "--cases", 16)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 other values, 0 traceback, 0 hang" in done.stdout.splitlines()[-1]


@pytest.mark.quick
def test_only_the_rows_near_damage_are_refused(path):
    overwrite(path, path.read_bytes().index(ROWS[50].tobytes()), b"\0")
    with Store(path) as store:
        with pytest.raises(bionet.RecordingError, match=r"damaged.*fails its checksum"):
            store.read("rows", [50])
        np.testing.assert_array_equal(store.read("rows", [30, 70]), ROWS[[30, 70]])


def test_no_damage_to_the_superblock_or_the_checksums_turns_checking_off(path):
    data = bytearray(path.read_bytes())
    data[data.index(ROWS[50].tobytes())] ^= 1
    sums = 4 * -(-len(data) // BLOCK)
    for place in (*range(48), *range(-sums, 0)):
        for bit in range(8):
            data[place] ^= 1 << bit
            path.write_bytes(data)
            data[place] ^= 1 << bit
            with pytest.raises(bionet.RecordingError):
                read(path)
    for harmed in (data[:-1], data[:-4096] + bytes(4096)):
        path.write_bytes(harmed)
        with pytest.raises(bionet.RecordingError, match="damaged"):
            read(path)


@pytest.mark.quick
def test_a_file_that_was_edited_with_h5py_opens_without_checksums(path):
    with Store(path) as store:
        assert store.has_checksums
    with h5py.File(path, "r+") as file:
        assert json.loads(file["note"].asstr()[()]) == "naïve"
        file.attrs["participant"] = "S3"
    with Store(path) as store:
        assert store.attrs["participant"] == "S3" and not store.has_checksums
        np.testing.assert_array_equal(store.read("rows"), ROWS)


@pytest.mark.parametrize("checksums", [True, False])
def test_a_file_that_is_overwritten_while_open_is_not_misread(path, checksums):
    if not checksums:
        h5py.File(path, "r+").close()
    os.utime(path, (0, 0))
    with Store(path) as store:
        overwrite(path, path.read_bytes().index(ROWS[50].tobytes()), b"\0")
        with pytest.raises(bionet.RecordingError, match="changed or moved since it was opened"):
            store.read("rows")


def test_a_recording_that_is_never_freed_does_not_crash_the_exit(path):
    program = (
        "import ctypes, sys; from bionet.recording.store import Store\n"
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object(Store(sys.argv[1])))"
    )
    assert python("-c", program, path).returncode == 0


def test_broken_text_in_format_1_does_not_hang(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "0.1.0" / "encoder.h5", tmp_path))
    overwrite(path, path.read_bytes().index(b"GCOL") + 16, bytes(16))
    done = python("-m", "bionet", "show", path, timeout=60)
    assert "is damaged" in done.stderr and "Traceback" not in done.stderr


def test_a_broken_array_header_in_format_1_is_called_damage(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "0.1.0" / "encoder.h5", tmp_path))
    with h5py.File(path) as file:
        place = h5py.h5o.get_info(file["epochs/train_sse"].id).addr
    overwrite(path, place + 16, b"broken")
    with pytest.raises(bionet.RecordingError, match="damaged"):
        bionet.open_recording(path).tidy("epochs")


@pytest.mark.parametrize("key", [b'"layers"', b'"fitted"', b'"python"'])
def test_a_broken_document_in_format_1_is_called_damage(tmp_path, key):
    path = Path(shutil.copy(Path(__file__).parent / "0.1.0" / "encoder.h5", tmp_path))
    broken = key.upper() if key != b'"python"' else key.replace(b'"', b"#")
    path.write_bytes(path.read_bytes().replace(key, broken))
    with pytest.raises(bionet.RecordingError, match="damaged"):
        bionet.open_recording(path)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot flush a folder")
def test_a_rename_is_on_the_disk_before_anything_relies_on_it(tmp_path, monkeypatch):
    steps, folder = [], tmp_path / "any.h5.parts"

    def spy(owner, name, describe):
        real = getattr(owner, name)

        def logged(*given, **options):
            steps.append(describe(*given))
            return real(*given, **options)

        monkeypatch.setattr(owner, name, logged)

    def flushed(descriptor):
        if not stat.S_ISDIR((found := os.fstat(descriptor)).st_mode):
            return "flush file"
        return "flush outer" if os.path.samestat(found, tmp_path.stat()) else "flush parts"

    spy(os, "fsync", flushed)
    spy(Path, "replace", lambda _, target: f"rename {target.name}")
    spy(Path, "unlink", lambda path: f"remove {path.name}" if path.suffix == ".h5" else None)
    monkeypatch.setattr("bionet.recording.parts.BLOCK_BYTES", 1000)
    with Parts.create(tmp_path / "any.h5", "run") as parts:
        parts.append("rows", ROWS, ["row", "column"])
        parts.finish()
    with whole_file(tmp_path / "a.csv", False) as temporary:
        temporary.touch()
    assert [step for step in steps if step] == [
        "flush outer",
        *("flush file", "rename 000001.h5", "flush parts"),
        *("flush file", "rename head.h5", "flush parts"),
        *("flush file", "rename any.h5", "flush outer"),
        *("remove head.h5", "flush parts", "remove 000001.h5"),
        *("flush file", "rename a.csv", "flush outer"),
    ]
    assert not folder.exists()
