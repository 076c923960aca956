"""Python processes that start with the large libraries imported, by forking from a server.

Those imports take two seconds, and the tests start hundreds of processes. `PYTHON` stands in for
`python` before `-c` or `-m`, and a run's workers are forked too. A test about a process's imports
or signals uses `sys.executable`, whose workers are then real as well. So does every test off Linux.
"""

import json
import os
import socket
import sys

ADDRESS = "ODDKIT_TEST_SERVER"
PYTHON = [sys.executable, *(["-S", __file__] if sys.platform == "linux" else [])]
PRELOADED = [
    *("lightgbm", "sklearn.ensemble", "pyarrow.parquet", "pytest", "oddkit.cli.main"),
    *("oddkit.benchmark", "oddkit.scoring.job", "oddkit.checks", "oddkit.reports.build"),
    *("oddkit.experiments.execution.worker_process", "oddkit.manual.pages"),
]


class Forked:
    """A process that has these files under these numbers. It has a worker's part of `Popen`."""

    def __init__(self, command, files):
        self.returncode = None
        self._line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._line.connect(os.environ[ADDRESS])
        request = [command, list(files), os.fspath(os.getcwd()), dict(os.environ)]  # noqa: PTH109
        socket.send_fds(self._line, [json.dumps(request).encode()], list(files.values()))
        self.pid = int(self._line.recv(32))

    def wait(self, timeout=None):
        if self.returncode is None:
            self._line.settimeout(timeout)
            try:
                self.returncode = int(self._line.recv(32, socket.MSG_PEEK))
            except (BlockingIOError, TimeoutError):
                return None
        return self.returncode

    def poll(self):
        return self.wait(0)

    def __del__(self):
        self._line.close()


def fork_worker(command, pass_fds, **_):
    (inbox, requests), (replies, outbox) = os.pipe(), os.pipe()
    worker = Forked(command, {0: inbox, 1: outbox, 2: 2} | {each: each for each in pass_fds})
    os.close(inbox), os.close(outbox)
    worker.stdin, worker.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
    return worker


def fork_workers():
    """Have the runs of this process fork their workers."""
    import subprocess
    from types import SimpleNamespace

    from oddkit.experiments.execution import worker

    worker.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": fork_worker})


def warm_up():
    """Do what every process would do once. It must start no thread, and leave no plugin loaded."""
    import importlib
    import io

    from matplotlib.figure import Figure

    import oddkit
    from oddkit.experiments.planning.fingerprints import Fingerprints
    from oddkit_rules.misspelling import dictionary

    for module in PRELOADED:
        importlib.import_module(module)
    dictionary.meant_words()
    hashes = Fingerprints()
    hashes.of_rules(oddkit.registry.rules.names())
    for name in oddkit.names():
        hashes.of(oddkit.Spec(name))
    oddkit.registry._plugins.cache_clear()
    for catalog in oddkit.registry._CATALOGS:
        catalog.forget()
    for kind in ("pdf", "svg", "png"):
        Figure().add_subplot().figure.savefig(io.BytesIO(), format=kind)


def serve():
    """Fork for each request until standard input ends. Only those children return."""
    import gc
    import select
    import signal

    listener = socket.socket(fileno=int(sys.argv[2]))
    warm_up()
    fork_workers()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as line:
            if os.fork():
                continue
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            request, files, *_ = socket.recv_fds(line, 2**20, 8)
            if not (child := os.fork()):
                os.setpgid(0, 0)
                line.send(b"%d" % os.getpid())
                return json.loads(request), files
            for each in files:
                os.close(each)
            try:
                line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            finally:
                os._exit(0)
    sys.exit()


def become(request, files):
    """Do what a new interpreter would with the command."""
    import fcntl
    import runpy
    import site
    import sysconfig
    from pathlib import Path
    from types import ModuleType

    (executable, option, program, *arguments), numbers, folder, variables = request
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD, max(numbers) + 1) for each in files]
    for each in files:
        os.close(each)
    for each, number in zip(moved, numbers, strict=True):
        os.dup2(each, number), os.close(each)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout, sys.stderr = (os.fdopen(each, "w", 1, closefd=False) for each in (1, 2))
    os.chdir(folder)
    os.environ.clear(), os.environ.update(variables)
    sys.path[:1] = ["", *filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))]
    if executable != sys.executable:
        sys.executable, home = executable, str(Path(executable).parents[1])
        site.addsitedir(sysconfig.get_path("purelib", "venv", {"base": home}))
    sys.argv = [option, *arguments]
    if option == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.modules["__main__"] = main = ModuleType("__main__")
        exec(program, vars(main))


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        become(*serve())
    else:
        sys.exit(Forked([sys.executable, *sys.argv[1:]], {0: 0, 1: 1, 2: 2}).wait())
