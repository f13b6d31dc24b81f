"""Two bots that speak both protocols: the shipped one, and someone else's."""

import json
from pathlib import Path

import pytest

from .. import milky_gateways
from ..gateways import IMPATIENT, FileHost
from ..loopback import LOAD_PLUGIN, running_bot
from ..posting import DRAIN
from ..room import NEVER

SHIPPED = (
    f"import runpy, nonebot\nrunpy.run_path({str(Path(__file__).parents[2] / 'bot.py')!r})\n{{plugins}}\nnonebot.run()"
)
SOMEONE_ELSES = """
import nonebot
from nonebot.adapters import milky, onebot
import nonebot.adapters.onebot.v11
nonebot.init(driver="~fastapi+~httpx+~websockets")
nonebot.get_driver().register_adapter(onebot.v11.Adapter)
nonebot.get_driver().register_adapter(milky.Adapter)
{plugins}
nonebot.run()
"""
WITH_TRIGGER = f"""{DRAIN}
@nonebot.on_fullmatch("fire").handle()
async def fire(matcher: nonebot.matcher.Matcher):
    await drain()
    await matcher.send("fired")
"""


@pytest.fixture(scope="session")
def file_host():
    with FileHost() as started:
        yield started


def _with_both(folder, file_host, launcher, plugins):
    pytest.importorskip("nonebot.adapters.milky")
    with milky_gateways.listening() as listener:
        variables = {
            "MILKY_CLIENTS": json.dumps([milky_gateways.address_of(listener)]),
            "EVIDENCE_FILE_PRIVATE_HOSTS": file_host.address,
            "EVIDENCE_DREAM_CRON": NEVER,
            "EVIDENCE_DIGEST_CRON": NEVER,
            "EVIDENCE_ASK_COOLDOWN": "0",
            "no_proxy": "*",
        }
        with running_bot(folder, variables, plugins + milky_gateways.QUICK + WITH_TRIGGER, launcher) as bot:
            yield bot, listener
    assert milky_gateways.TOKEN not in bot.log.read_text("utf-8")


@pytest.fixture(scope="module")
def shipped_bot(tmp_path_factory, file_host):
    yield from _with_both(tmp_path_factory.mktemp("shipped"), file_host, SHIPPED, IMPATIENT.replace(LOAD_PLUGIN, ""))


@pytest.fixture(scope="module")
def host_bot(tmp_path_factory, file_host):
    yield from _with_both(tmp_path_factory.mktemp("host"), file_host, SOMEONE_ELSES, IMPATIENT)
