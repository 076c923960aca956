from pathlib import Path

import pytest
from click.testing import CliRunner

from oddkit.cli.main import main

SAMPLE = Path(__file__).parents[2] / "examples" / "claims.csv"


@pytest.fixture
def claims(tmp_path, monkeypatch):
    """A copy of the sample table, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    path = Path("claims.csv")
    path.write_bytes(SAMPLE.read_bytes())
    return path


@pytest.fixture
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["score", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
