import os
import shlex
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import warm_python

WARM = shlex.join(warm_python.PYTHON[1:])
SCRIPTS = {"oddkit": f"{WARM} -m oddkit", "pip": "-m pip", "pytest": f"{WARM} -m pytest"}


class Shell:
    """A terminal in a scratch environment that sees this one's packages and installs into its own.

    pip has no index there, so a plugin that made it fetch anything would fail to install.
    """

    def __init__(self, root):
        if sys.platform == "win32":
            pytest.skip("needs a POSIX shell")
        home = root / "venv"
        venv.create(home, symlinks=True)
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
        inherited = "; ".join(f"site.addsitedir({path!r})" for path in site.getsitepackages())
        without_pyod = "sys.modules['pyod'] = None"  # Its examples would compile for a long time.
        (self.site / "outer.pth").write_text(f"import site, sys; {inherited}; {without_pyod}\n")
        for name, arguments in SCRIPTS.items():
            script = home / "bin" / name
            script.write_text(f'#!/bin/sh\nexec "{home}/bin/python" {arguments} "$@"\n')
            script.chmod(0o755)
        self.variables = os.environ | {
            "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards: 0 turns isolation off.
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "LAST_FOLDER": str(root / "last-folder"),
        }
        self.folder = root / "work"
        self.folder.mkdir()

    def __call__(self, commands, status=0):
        """Run commands, stopping at the first that fails. A `cd` lasts."""
        done = subprocess.run(
            ["sh", "-ec", f'{commands}\npwd > "$LAST_FOLDER"'],
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, f"{commands}\n{done.stdout}\n{done.stderr}"
        if status == 0:
            self.folder = Path(Path(self.variables["LAST_FOLDER"]).read_text().strip())
        return done


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="module")
def module_shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("shell"))


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[2]
