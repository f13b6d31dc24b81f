import json
import os
from unittest.mock import patch

import pytest

from nonebot_plugin_evidence.language.text import tokens
from nonebot_plugin_evidence.service.ops.doctor import examine

from ..endpoint import Raw, completion
from ..llm.talk import error, with_liking
from ..support import GROUP, Chat, at, evidence, evidence_process

NOW = at("2026-05-24 12:00")


async def troubles(workspace, **options):
    # Doctor would rightly say that the tests' own switches are no settings.
    without_switches = {name: value for name, value in os.environ.items() if not name.startswith("EVIDENCE_TEST_")}
    with patch.dict(os.environ, without_switches, clear=True):
        findings = await examine(workspace, NOW, **options)
    return [" ".join(finding) for finding in findings if finding.level != "ok"]


@pytest.fixture
def pages(endpoint, monkeypatch):
    """What the mock answers to GET, by path."""
    served = {"authorizations": []}

    def get(handler):
        served["authorizations"].append(handler.headers["Authorization"])
        handler.send_response(200 if handler.path in served else 404)
        handler.end_headers()
        handler.wfile.write(json.dumps(served.get(handler.path)).encode())

    monkeypatch.setattr(endpoint._server.RequestHandlerClass, "do_GET", get, raising=False)
    return served


def test_a_fresh_install_is_healthy(tmp_path):
    done = evidence(tmp_path, "doctor", ONEBOT_ACCESS_TOKEN="a-token-of-my-own")
    assert done.returncode == 0
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        ["ok", topic] for topic in ("settings", "access", "folder", "database", "privacy", "ocr", "endpoint")
    ]


def test_a_refused_key_fails_with_advice_and_is_not_shown(tmp_path, endpoint):
    key = "own-key-0123456789"
    endpoint.otherwise = error(401, f"Bad key {key}")
    variables = {"EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock", "EVIDENCE_LLM_API_KEY": key}
    done = evidence_process(tmp_path, "doctor", **variables, OPENAI_LOG="debug")
    assert done.returncode == 1
    assert "Check EVIDENCE_LLM_API_KEY" in done.stdout
    assert key not in done.stdout + done.stderr


async def test_one_tiny_call_without_chat_finds_the_mode_that_works(model_chat, endpoint):
    endpoint.otherwise = lambda call: {"ok": True} if "tools" in call.body else error(400, "no response_format")
    findings = await examine(with_liking(model_chat).workspace, NOW)
    assert any("named_tool" in finding.text for finding in findings)
    assert len(endpoint.calls) == 2
    assert tokens(endpoint.calls[1].system + endpoint.calls[1].user) < 50


@pytest.mark.parametrize(
    ("path", "page", "level"),
    [
        ("/api/ps", {"models": [{"name": "mock:latest", "context_length": 4096}]}, "failed"),
        ("/props", {"default_generation_settings": {"id": 0, "n_ctx": 8192}}, "warning"),
        (
            "/v1/models",
            {"data": [{"id": "other", "max_model_len": 512}, {"id": "mock", "max_model_len": 2048}]},
            "failed",
        ),
        ("/v1/models", {"data": [{"id": "mock", "max_model_len": 65536}]}, None),
        ("/v1/models", {"data": 5, "models": "none"}, None),
    ],
)
async def test_a_stated_context_window_is_judged(model_chat, pages, monkeypatch, path, page, level):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer foreign")
    pages[path] = page
    assert [text.split()[:2] for text in await troubles(model_chat.workspace)] == (
        [[level, "context"]] if level else []
    )
    assert "foreign" not in str(pages["authorizations"])


@pytest.mark.parametrize("content", ['{"ok": true}', "这些行是什么意思？"])
async def test_a_full_size_call_shows_a_server_that_cuts_requests(model_chat, endpoint, content):
    endpoint.otherwise = Raw(200, {**completion(content).body, "usage": {"prompt_tokens": 2048}})
    (trouble,) = await troubles(model_chat.workspace, full_size=True)
    assert trouble.startswith("failed") and "OLLAMA_CONTEXT_LENGTH" in trouble


async def test_a_ceiling_below_one_call_and_a_cron_that_never_fires_are_warned_of(open_workspace, model_settings):
    found = await troubles(open_workspace(**model_settings, daily_tokens=100, dream_cron="0 3 30 2 *"))
    assert [text.split()[:2] for text in found] == [["warning", "settings"]] * 2 + [["warning", "endpoint"]]


async def test_a_data_folder_that_cannot_be_made_fails_without_a_call(model_chat, endpoint):
    model_chat.workspace.folder.write_bytes(b"")
    folder, database, _ = await troubles(model_chat.workspace)
    assert "EVIDENCE_DATA_DIR" in folder and database.startswith("failed database")
    assert not endpoint.calls


async def test_every_damaged_journal_is_named(open_workspace):
    for group in (GROUP, "700000002"):
        (with_liking(Chat(open_workspace(), group)).group.folder / "state.json").write_bytes(b"{")
    assert ["is damaged" in text for text in await troubles(open_workspace())] == [True, True]


async def test_the_last_failure_of_a_group_is_shown(model_chat, endpoint):
    endpoint.then(error(402, "empty"))
    await with_liking(model_chat).dream()
    (trouble,) = await troubles(model_chat.workspace)
    assert GROUP in trouble and "余额不足" in trouble


async def test_memory_left_behind_in_sqlite_is_pointed_out(chat, open_workspace, tmp_path):
    await with_liking(chat).dream()
    found = await troubles(open_workspace(database_url=f"sqlite:///{tmp_path.as_posix()}/new.db"))
    assert ["load-database" in trouble for trouble in found] == [True, True]
