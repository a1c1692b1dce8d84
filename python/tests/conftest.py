import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Command = Callable[[str], dict[str, Any]]


@pytest.fixture
def command(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Command:
    """Runs the installed `graphband` in an empty directory, and returns its JSON."""
    monkeypatch.chdir(tmp_path)
    program = [sys.executable, "-m", "graphband"]
    return lambda arguments: json.loads(
        subprocess.check_output([*program, *arguments.split(), "--json", "--quiet"])
    )
