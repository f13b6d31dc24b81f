"""Start a bot by forking a process that has already done the imports, which are most of a start.

It is still a process of its own, with its own settings, port and signals. Where forking is unsafe or missing, it starts anew.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from nonebot_plugin_evidence.fronts.cli.loopback import start_script as start_anew


def start_script(script, folder, environment, log):
    # An interpreter reads these only as it starts.
    if sys.platform != "linux" or _python_variables(environment) != _python_variables(os.environ):
        return start_anew(script, folder, environment, log)
    log.touch()
    process = _forks().Process(target=_run, args=(script, folder, environment, log))
    process.start()
    return Forked(process)


def run_script(script, folder):
    """To its end, in this process's environment. Its errors are part of `stdout`."""
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        process = start_script(script, folder, os.environ | {"PYTHONUTF8": "1"}, log)
        try:
            return subprocess.CompletedProcess(script, process.wait(120), log.read_text("utf-8"))
        finally:
            process.kill()


def start_command(folder, arguments, variables):
    """The command line, as a process that a test can kill."""
    script = f"import sys\nfrom nonebot_plugin_evidence.fronts.cli import main\nsys.argv[1:] = {arguments!r}\nmain()"
    return start_script(script, folder, os.environ | variables, folder / "command.log")


def _python_variables(environment):
    return {"PYTHONUTF8": "1"} | {name: value for name, value in environment.items() if name.startswith("PYTHON")}


@cache
def _forks():
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.preload"])
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    with patch.dict(os.environ, PYTHONUTF8="1", PYTHONPATH=path):
        forkserver.ensure_running()
    return context


def _run(script, folder, environment, log):
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.path.insert(0, "")
    # NoneBot takes a package for a plugin only if it runs the import itself.
    del sys.modules["nonebot_plugin_evidence"]
    exec(script, {"__name__": "__main__"})


class Forked:
    """As much of a Popen as a running bot needs."""

    def __init__(self, process):
        self._process = process
        self.pid = process.pid
        self.kill = process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("bot", timeout)
        return self.poll()
