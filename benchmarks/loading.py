"""What the plugin adds to a bare NoneBot (its FastAPI driver and the OneBot adapter), in CPU time and memory.

Each figure is the least of several fresh processes, with compiled bytecode. The later stages show what loading only
put off: a new bot that has recorded one message, and the same after a restart, when it has a group to look after.
"""

import argparse
import asyncio
import compileall
import os
import sys
import time
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import psutil

from tests.loopback import LAUNCHER, LOAD_PLUGIN, connected, running_bot

from .common import GROUP

_STAGES = "loaded", "first message", "after a restart"


def _used(process: psutil.Process) -> tuple[float, float]:
    """Once it has been idle for half a second, which is longer than a message waits to be written."""
    before = -1.0
    while (seconds := sum(process.cpu_times()[:2])) - before > 0.015:
        before = seconds
        time.sleep(0.5)
    return seconds, process.memory_info().rss / 1e6


async def _hear_one(bot) -> tuple[float, float]:
    async with connected(bot) as peer:
        await peer.emit(peer.message(int(GROUP), 810000001, "周五晚上开会，记得带电脑", name="山雀"))
        return await asyncio.to_thread(_used, psutil.Process(bot.process.pid))


def measure(source: Path | None) -> list[tuple[float, float]]:
    plugins = LOAD_PLUGIN if source else ""
    variables = {"PYTHONPATH": str(source or ""), "LOG_LEVEL": "ERROR", "LOCALSTORE_USE_CWD": "true"}
    script = LAUNCHER.format(plugins=plugins).replace("nonebot.run()", "print('loaded', flush=True); input()")
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-c", script]
        with psutil.Popen(command, cwd=folder, env=os.environ | variables, stdin=PIPE, stdout=PIPE) as process:
            assert b"loaded" in map(bytes.strip, process.stdout)
            stages = [_used(process)]
            process.communicate(b"\n")
        for _ in _STAGES[1:]:
            with running_bot(Path(folder), variables, plugins) as bot:
                stages.append(asyncio.run(_hear_one(bot)))
                assert not source or any(bot.data.glob("groups/*/journal/*.jsonl")), bot.log.read_text("utf-8")
    return stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", type=Path, nargs="*", metavar="CHECKOUT", help="other versions, for comparison")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sources = [Path(__file__).parents[1], *map(Path.resolve, options.others)]
    for source in sources:
        compileall.compile_dir(source / "nonebot_plugin_evidence", quiet=1)
    rounds = [[measure(source) for source in (None, *sources)] for _ in range(options.rounds)]
    for place, stage in enumerate(_STAGES):
        bare, *others = (
            [*map(min, zip(*(run[place] for run in runs), strict=True))] for runs in zip(*rounds, strict=True)
        )
        print(f"{stage}: a bare NoneBot takes {bare[0]:.2f} s and {bare[1]:.0f} MB")
        for source, (seconds, megabytes) in zip(sources, others, strict=True):
            print(f"  {source.name}: {seconds:.2f} s, {seconds / bare[0]:.2f}x; {megabytes - bare[1]:+.0f} MB")
    print("The targets, once loaded, are 2x and +35 MB.")


if __name__ == "__main__":
    main()
