import pytest

from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.settings import Settings

from ..gateways import IMPATIENT
from ..loopback import running_bot
from ..room import NEVER, SUPERUSER, entered


@pytest.fixture(scope="package")
def bot(tmp_path_factory, shared_endpoint):
    variables = {
        "SUPERUSERS": f'["{SUPERUSER}"]',
        "EVIDENCE_LLM_BASE_URL": shared_endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": NEVER,
        "EVIDENCE_ASK_COOLDOWN": "0",
    }
    with running_bot(tmp_path_factory.mktemp("bot"), variables, IMPATIENT) as running:
        yield running


@pytest.fixture
async def room(bot, endpoint, group_number):
    async with entered(bot, group_number) as opened:
        yield opened


@pytest.fixture
def group(bot, group_number):
    """The running bot's group, as another process sees it."""
    workspace = Workspace(Settings(), bot.data)
    yield workspace.group(str(group_number))
    workspace.close()
