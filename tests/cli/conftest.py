import json
import shlex

import pytest

from bionet.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its stdout or, if it fails, its stderr."""
    monkeypatch.chdir(tmp_path)

    def call(line, code=0):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        if code:
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return call
