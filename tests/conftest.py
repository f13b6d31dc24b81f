import gc
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from nonebot_plugin_evidence.fronts.cli import loopback
from nonebot_plugin_evidence.llm import client
from nonebot_plugin_evidence.memory import database
from nonebot_plugin_evidence.memory.workspace import Workspace
from nonebot_plugin_evidence.service.ops import doctor
from nonebot_plugin_evidence.settings import Settings

from . import shortcuts, warm
from .endpoint import MockEndpoint
from .loopback import running_bot
from .room import NEVER, SUPERUSER, entered
from .support import Chat

os.environ["LANGUAGE"] = "en"  # Whatever the machine's locale, here and in child processes.
os.environ.pop("EVIDENCE_LANGUAGE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
shortcuts.take_shortcuts()
loopback.start_script = warm.start_script
_groups = count(720_000_001)
gc.set_threshold(50_000)
# Replacing a file costs six times as much on a disk. A container's /dev/shm is too small.
if Path("/dev/shm").is_dir() and os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 4 * 2**30:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the processors, since a worker often waits for a bot."""
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or (os.cpu_count() or 1) + 1)


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests live to the end, so no collection need walk them.


@pytest.fixture
def real_migrations(monkeypatch):
    """A new database is migrated, rather than copied from the template."""
    monkeypatch.setattr(database, "migrate", shortcuts.migrate)


@pytest.fixture
def real_ocr_trial(monkeypatch):
    """Doctor starts an installed OCR engine, rather than taking it to work."""
    monkeypatch.setattr(doctor, "ocr_fault", doctor.ocr_fault)


@pytest.fixture
def cold_start(monkeypatch):
    """A bot that the test starts is a new interpreter, which takes no shortcuts."""
    monkeypatch.setattr(loopback, "start_script", warm.start_anew)


@pytest.fixture
def open_workspace(tmp_path):
    """Call it again to get another view of the same folder, as a second process or new settings would."""
    opened = []

    def open_(**values):
        opened.append(Workspace(Settings(**values), tmp_path / "data"))
        return opened[-1]

    yield open_
    for workspace in opened:
        workspace.close()


@pytest.fixture
def chat(open_workspace):
    """A group with the built-in updater."""
    return Chat(open_workspace())


@pytest.fixture(scope="session")
def shared_endpoint():
    endpoint = MockEndpoint()
    yield endpoint
    endpoint.close()


@pytest.fixture
def endpoint(shared_endpoint, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", (0, 0))
    shared_endpoint.reset()
    yield shared_endpoint
    shared_endpoint.reset()  # The shared bot may call it in a test that has no script for it.


@pytest.fixture
def model_settings(endpoint):
    return {"llm_base_url": endpoint.url, "llm_model": "mock", "llm_api_key": "sk-test-0123456789abcdef"}


@pytest.fixture
def model_chat(open_workspace, model_settings):
    """A group whose dreams go to the mock endpoint."""
    return Chat(open_workspace(**model_settings))


@pytest.fixture
def group_number():
    """A group that no other test has used, for tests that share a running bot."""
    return next(_groups)


@pytest.fixture(scope="session")
def bot(tmp_path_factory, shared_endpoint):
    variables = {
        "SUPERUSERS": f'["{SUPERUSER}"]',
        "EVIDENCE_LLM_BASE_URL": shared_endpoint.url,
        "EVIDENCE_LLM_MODEL": "mock",
        "EVIDENCE_DREAM_CRON": NEVER,
        "EVIDENCE_DIGEST_CRON": NEVER,
        "EVIDENCE_ASK_COOLDOWN": "0",
        "EVIDENCE_DAILY_TOKENS": "100000000",  # All tests' questions count towards the same members' shares.
        "EVIDENCE_ASK_MEMBER_PERCENT": "100",
    }
    with running_bot(tmp_path_factory.mktemp("bot"), variables) as running:
        yield running


@pytest.fixture
async def room(bot, endpoint, group_number):
    async with entered(bot, group_number) as opened:
        yield opened
