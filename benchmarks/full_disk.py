"""Work on a disk that is really full: a tmpfs, mounted in a namespace of its own. Linux only."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from nonebot_plugin_evidence.errors import StorageError
from nonebot_plugin_evidence.journal.window import Window
from tests.loopback import LOAD_PLUGIN, Peer, connected, running_bot

from .common import GROUP
from .fault_scenes import Scene, expect, opened, scenes

_FREE_KB = (0, 4, 16, 32, 48, 64, 96, 128, 192, 256, 384, 768)
_OWNER, _MESSAGES = 810_000_001, 200
_ANOTHER_PLUGIN = """
@nonebot.on_fullmatch("ping").handle()
async def pong(matcher: nonebot.matcher.Matcher):
    await matcher.send("pong")
"""


def fill_up(disk: Path, free_kb: int = 0) -> Path:
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * free_kb))
    return ballast


def squeeze(scene: Scene, disk: Path) -> Counter[str]:
    """Run out of space at one point after another. Anything but a plain storage error is a crash."""
    outcomes: Counter[str] = Counter()
    for free_kb in _FREE_KB:
        folder = scene.staged(disk / "data")
        ballast, has_failed = fill_up(disk, free_kb), True
        with suppress(StorageError):
            scene.act(folder)
            has_failed = False
        ballast.unlink()
        state = scene.judge(folder)
        expect(has_failed or state == "new", "a success was reported and nothing was written")
        outcomes[f"{'failed, ' * has_failed}{state}"] += 1
    return outcomes


async def _command(peer: Peer, text: str, replies: int) -> str:
    await peer.say(int(GROUP), _OWNER, text, role="owner")
    return "\n".join([await peer.reply() for _ in range(replies)])


async def keep_chatting(folder: Path, data: Path) -> None:
    variables = {"EVIDENCE_DATA_DIR": str(data), "SUPERUSERS": f'["{_OWNER}"]'}
    with running_bot(folder, variables, LOAD_PLUGIN + _ANOTHER_PLUGIN) as bot:
        async with connected(bot) as peer:
            await peer.say(int(GROUP), _OWNER, "我平时喜欢喝无糖的乌龙茶")
            await _command(peer, "/dream", 2)
            await peer.say(int(GROUP), _OWNER, "我下周一去把护照换了")
            await _command(peer, "/dream status", 1)
            ballast = fill_up(data.parent)
            for number in range(_MESSAGES):
                await peer.say(int(GROUP), _OWNER + 1, f"full {number}")
            expect(await _command(peer, "ping", 1) == "pong", "another plugin was affected")
            said = await _command(peer, "/dream", 3)
            expect("失败" in said and "暂存" in said and "【记忆提醒】" in said, f"nobody was told: {said}")
            ballast.unlink()
            expect("失败" not in await _command(peer, "/dream", 2), "the run failed with space to spare")
    with opened(data) as group:
        kept = [record.text for record in Window().read(group.journal) if record.text.startswith("full ")]
    expect(len(kept) == len(set(kept)) == _MESSAGES, f"{len(kept)} of {_MESSAGES} messages were kept")


def main() -> None:
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            inside = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "benchmarks.full_disk", scratch]
            sys.exit(subprocess.run(inside).returncode)
    folder = Path(sys.argv[1])
    (disk := folder / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    for name, scene in scenes(folder).items():
        print(f"full tmpfs, {name}: {dict(squeeze(scene, disk))}; each recovered once there was room", flush=True)
    asyncio.run(keep_chatting(folder, disk / "live"))
    print(
        f"full tmpfs, live bot: other plugins answered, admin and superuser told, {_MESSAGES} of {_MESSAGES} messages kept"
    )


if __name__ == "__main__":
    main()
