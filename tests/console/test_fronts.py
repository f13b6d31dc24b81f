"""The console on a real bot's server, and alone from the command line."""

import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from nonebot_plugin_evidence.errors import InputError
from nonebot_plugin_evidence.fronts.cli import console
from nonebot_plugin_evidence.fronts.console.app import preload
from nonebot_plugin_evidence.fronts.console.rendering import templates
from nonebot_plugin_evidence.language import names, text

from ..loopback import LOAD_PLUGIN, connected, running_bot
from ..support import ANN, GROUP, eventually, evidence, evidence_process
from .support import TOKEN, served


def client(port):
    return httpx2.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False, timeout=60)


async def test_the_bot_serves_what_it_records_and_logs_no_token(tmp_path):
    with running_bot(tmp_path, {"EVIDENCE_CONSOLE_TOKEN": TOKEN}) as bot, client(bot.port) as browser:
        assert browser.get("/evidence").url.path == "/evidence/login"
        browser.post("/evidence/login", data={"token": TOKEN})
        async with connected(bot) as peer:
            await peer.say(int(GROUP), int(ANN), "早", name="白鹭")
            await eventually(lambda: "白鹭" in browser.get(f"/evidence/groups/{GROUP}/profiles").text)
    assert TOKEN not in bot.log.read_text("utf-8")


@pytest.mark.parametrize("token", ["", "hunter2"])
def test_without_a_strong_token_the_bot_runs_and_the_console_is_off(tmp_path, token):
    with running_bot(tmp_path, {"EVIDENCE_CONSOLE_TOKEN": token}) as bot, client(bot.port) as browser:
        assert browser.get("/evidence/login").status_code == 404
    log = bot.log.read_text("utf-8")
    assert log.count("too easy to guess") == bool(token)
    assert "hunter2" not in log


def test_a_bot_without_a_web_server_still_loads(tmp_path):
    # `running_bot` waits for the port, which this driver would never open.
    listen = "import os, socket; held = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))"
    variables = {"EVIDENCE_CONSOLE_TOKEN": TOKEN, "DRIVER": "~none"}
    with running_bot(tmp_path, variables, f"{LOAD_PLUGIN}\n{listen}") as bot:
        assert bot.log.read_text("utf-8").count("The console needs DRIVER=~fastapi") == 1


def test_the_command_serves_loopback_under_its_own_name_only(tmp_path):
    with served(tmp_path, "console", EVIDENCE_CONSOLE_TOKEN=TOKEN) as link:
        parts = urlsplit(link)
        assert (parts.hostname, parts.query) == ("127.0.0.1", "")
        assert TOKEN not in link
        for token in (parts.fragment.removeprefix("token="), TOKEN):
            with client(parts.port) as browser:
                assert browser.get("/").url.path == "/evidence/login"
                assert "总览" in browser.post("/evidence/login", data={"token": token}).text
                assert browser.get("/evidence/", headers={"host": "elsewhere.invalid"}).status_code == 400


def test_the_command_refuses_a_weak_token(tmp_path):
    done = evidence(tmp_path, "console", EVIDENCE_CONSOLE_TOKEN="hunter2")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: EVIDENCE_CONSOLE_TOKEN is too easy to guess")


def test_the_command_explains_a_busy_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = evidence_process(tmp_path, "console", "--port", taken.getsockname()[1])
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: Cannot listen on port")


def test_preloading_leaves_a_search_no_dictionary_or_template_to_load():
    lazy = text._to_simplified, names.common_words
    for loader in lazy:
        loader.cache_clear()
    templates.cache.clear()
    preload()
    assert all(loader.cache_info().currsize for loader in lazy)
    assert len(templates.cache) == len(templates.list_templates())


def test_a_busy_port_is_explained_on_windows_too(monkeypatch):
    def refuse(address):
        raise OSError(10048, f"Only one usage is permitted (while attempting to bind on address {address!r})")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(InputError, match=r"port 8080: Only one usage is permitted\. Try"):
        console._listen(8080)
