import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from exactgt.cli.app import main
from exactgt.runtime.deadline import STOPWATCH


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run the command line in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def data():
    """The folder of other people's files."""
    folder = os.environ.get("EXACTGT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EXACTGT_TEST_DATA names no folder")
    return Path(folder)


@pytest.fixture
def frozen_time():
    """No time passes, so ``max_time`` acts through forecasts alone, on a machine of any speed."""
    STOPWATCH.pause()
    yield
    STOPWATCH.resume()
