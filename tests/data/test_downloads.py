"""Downloads come only from a server on loopback that these tests start."""

import gzip
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from bionet import DataError
from bionet.data import downloads, list_writers

UJI = "// UJI: 100 units per millimetre\n" + "".join(
    f"// ASCII char: L\nWORD L {writer}-01\n  NUMSTROKES 1\n  POINTS 3 # -50 0 -50 900 500 900\n"
    f"WORD ñ {writer}-01\n  NUMSTROKES 2\n  POINTS 2 # 0 0 90 0\n  POINTS 1 # 40 70\n"
    for writer in ("trn_UJI_W01", "tst_UPV_W12")
)
DIGITS = {"input": (2, 2), "output": 10}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("ujipenchars2.txt", UJI.replace("\n", "\r\n"))
    images = gzip.compress(b"\0\0\x08\x03\0\0\0\x01\0\0\0\x02\0\0\0\x02\xff\0\0\xff")
    labels = gzip.compress(b"\0\0\x08\x01\0\0\0\x01\x07")
    files = {name: images if "images" in name else labels for name in downloads.MNIST_FILES}
    files |= dict.fromkeys(downloads.UJI_FILES, archive.getvalue())
    files |= dict.fromkeys(downloads.COURSE_FILES, b"input_0\tinput_1\n0\t1\n")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if content := server.files.get(self.path.removeprefix("/up/")):  # or else hang up
                self.send_response(200)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.asked = files, []
    address = f"http://127.0.0.1:{server.server_port}"
    for name in "MNIST", "UJI", "COURSE":
        known = {
            f: hashlib.sha256(files[f]).hexdigest() for f in getattr(downloads, f"{name}_FILES")
        }
        monkeypatch.setattr(downloads, f"{name}_FILES", known)
        monkeypatch.setattr(downloads, f"{name}_MIRRORS", (f"{address}/down/", f"{address}/up/"))
    monkeypatch.setenv("BIONET_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_mnist_is_downloaded_once_from_the_mirror_that_answers(load, server):
    for _ in range(2):
        test = load("mnist", DIGITS).splits["test"]
        assert test.arrays["input"].tolist() == [[1, 0, 0, 1]] and test.labels["class"] == ["7"]
        assert len(server.asked) == 8


def test_with_no_network_the_message_says_which_files_to_put_where(load, server, tmp_path):
    files, server.files = server.files, {}
    with pytest.raises(DataError) as error:
        load("mnist", DIGITS)
    assert f"put them in {tmp_path / 'mnist'}" in str(error.value)
    for name in downloads.MNIST_FILES:
        assert name in str(error.value)
        (tmp_path / "mnist" / name).write_bytes(files[name])
    assert len(load("mnist", DIGITS).splits["train"]) == 1


def test_a_file_with_the_wrong_hash_is_not_kept(load, server, tmp_path):
    server.files = dict.fromkeys(server.files, b"<html>Sign in</html>")
    with pytest.raises(DataError, match="wrong hash"):
        load("mnist", DIGITS)
    assert not list((tmp_path / "mnist").iterdir())


def test_one_of_the_courses_files_is_downloaded_once_and_alone(load, server, tmp_path):
    for _ in range(2):
        train = load("course/stroop/stroop_test.tsv", {"input": 2}).splits["train"]
        assert train.arrays["input"].tolist() == [[0, 1]]
        assert server.asked == [f"/{x}/ch9/stroop/stroop_test.tsv" for x in ("down", "up")]
    assert (tmp_path / "course/ch9/stroop/stroop_test.tsv").is_file()
    with pytest.raises(DataError, match=r"Did you mean 'stroop_test\.tsv'"):
        load("course/stroop/stroop_tests.tsv", {"input": 2})
    server.files = dict.fromkeys(server.files, b"<html>Sign in</html>")
    with pytest.raises(DataError, match="wrong hash"):
        load("course/stroop/stroop_train.tsv", {"input": 2})


def test_uji_strokes_are_drawn_with_y_down(load):
    assert list_writers("uji") == ["UJI_W01", "UPV_W12"]
    data = load(
        "uji", {"input": (20, 20), "output": 2}, images={"ink_size": 20}, split={"novel": 2}
    )
    assert data.classes == {"output": ("L", "ñ")}
    assert data.splits["novel"].labels["name"].tolist() == ["L/UPV_W12_1", "ñ/UPV_W12_1"]
    ink = data.splits["train"].arrays["input"][0].reshape(20, 20) > 0.5
    assert ink.sum(axis=1).argmax() >= 18 and np.argmax(ink.sum(axis=0)) < 6


def test_a_damaged_uji_file_is_named(load, tmp_path):
    (path := tmp_path / "ujipenchars2.txt").write_text(UJI.replace("POINTS 3", "POINTS 4"), "utf-8")
    with pytest.raises(DataError, match="L/UJI_W01_1: a stroke"):
        load(path, {"input": (20, 20)})
