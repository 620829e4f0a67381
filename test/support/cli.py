"""The installed command, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("weed-perception")
ROOT = Path(__file__).parents[2]


def call(*arguments):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600
    )


def figures(*arguments):
    result = call(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    """The one line with which a command turns bad input away."""
    result = call(*arguments)
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr
