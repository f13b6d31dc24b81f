"""The health check against the shipped bot, and the files in deploy/ as far as they can be checked without an engine."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from nonebot_plugin_evidence.fronts.cli.loopback import running_bot
from nonebot_plugin_evidence.service import liveness
from nonebot_plugin_evidence.service.core import Service

from ..support import ANN, GROUP, eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def docker_health_check(port):
    (command,) = re.findall(r"^HEALTHCHECK .*\n +CMD (.*)", (DEPLOY / "Dockerfile").read_text("utf-8"), re.MULTILINE)
    arguments = [sys.executable, *json.loads(command)[1:]]
    return subprocess.run(arguments, env=os.environ | {"PORT": str(port)}, capture_output=True).returncode


async def test_the_image_s_health_check_follows_the_shipped_bot(tmp_path, chat, cold_start):
    chat.say(ANN, "我对花生过敏")
    with running_bot(tmp_path, {}, (ROOT / "bot.py").read_text("utf-8")) as bot:
        assert docker_health_check(bot.port) == 0
        await eventually(lambda: chat.texts())
        with closing(sqlite3.connect(bot.data / "memory.db", timeout=30)) as database:
            database.execute("ALTER TABLE evidence_groups RENAME TO lost")
            await eventually(lambda: docker_health_check(bot.port) == 1)
            async with httpx2.AsyncClient(trust_env=False) as client:
                assert (await client.get(f"http://127.0.0.1:{bot.port}/healthz")).text == "failing"
            database.execute("ALTER TABLE lost RENAME TO evidence_groups")
        await eventually(lambda: docker_health_check(bot.port) == 0)
    log = bot.log.read_text("utf-8")
    assert log.count("no such table") >= log.count("The health check fails") == 1
    assert "/healthz" not in log


async def test_a_journal_that_hangs_or_refuses_is_not_well(chat, monkeypatch):
    monkeypatch.setattr(liveness, "_FRESH_SECONDS", -1)
    said, service, released = chat.say(ANN, "在吗"), Service(chat.workspace), threading.Event()
    check = liveness.Liveness(service)
    assert await check.is_well()
    service.recorder.add(GROUP, lambda: released.wait() and said)
    with monkeypatch.context() as impatient:
        impatient.setattr(liveness, "_PATIENCE_SECONDS", 0.05)
        is_well = await check.is_well()
    released.set()
    assert not is_well
    assert await check.is_well()
    (chat.group.folder / "state.json").write_text("{", "utf-8")
    service.recorder.add(GROUP, lambda: chat.message(ANN, "还在吗"))
    assert not await check.is_well()
    await service.stop()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "evidence.service"
    text = (DEPLOY / unit.name).read_text("utf-8")
    unit.write_text(text.replace("/opt/evidence/.venv/bin/python", sys.executable), "utf-8")
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, encoding="utf-8")
    assert result.returncode == 0
    assert unit.name not in result.stderr


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_needs_both_tokens_and_publishes_only_on_loopback(tmp_path):
    shutil.copy(DEPLOY / "compose.yaml", tmp_path)

    def resolved(*lines):
        (tmp_path / ".env").write_text("\n".join([(ROOT / ".env.example").read_text("utf-8"), *lines]), "utf-8")
        command = ["docker-compose", "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    tokens = ["ONEBOT_ACCESS_TOKEN=first0token", "NAPCAT_WEBUI_TOKEN=second0token"]
    assert "NAPCAT_WEBUI_TOKEN" in resolved(tokens[0]).stderr
    assert "ONEBOT_ACCESS_TOKEN" in resolved(tokens[1]).stderr
    project = json.loads(resolved(*tokens).stdout)
    services, bot = project["services"], project["services"]["bot"]["environment"]
    published = {(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])}
    assert published == {("napcat", "127.0.0.1"), ("console", "127.0.0.1")}
    (client,) = json.loads(project["configs"]["onebot"]["content"])["network"]["websocketClients"]
    assert client["token"] == bot["ONEBOT_ACCESS_TOKEN"] == "first0token"
    assert (bot["HOST"], client["url"]) == ("0.0.0.0", f"ws://bot:{bot['PORT']}/onebot/v11/ws")
