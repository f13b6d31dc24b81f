"""A failure shows, changes nothing, and costs no message its turn."""

import asyncio
import os
import threading

import pytest

from benchmarks.common import EVIDENCE
from nonebot_plugin_evidence.dream import folders, steps
from nonebot_plugin_evidence.errors import BusyError, StorageError
from nonebot_plugin_evidence.memory.rows import Attempt
from nonebot_plugin_evidence.memory.store import Transaction

from ..endpoint import completion
from ..support import BOB, GROUP, Chat, eventually
from .talk import LIKING, error, remember, with_liking


def standing(chat):
    with chat.group.store.reading() as reader:
        return reader.load(Attempt("new"))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(429, "slow down"), "限流"),
        (error(402, "Insufficient Balance"), "余额不足"),
        (completion('{"changes": [{"op": "add"', finish="length"), "EVIDENCE_LLM_MAX_TOKENS"),
        (completion("我觉得没什么可记的"), "没法用"),
    ],
)
async def test_a_failed_run_says_why_and_the_next_covers_its_messages(model_chat, endpoint, reply, reason):
    endpoint.otherwise = reply
    report = await with_liking(model_chat).dream()
    assert (model_chat.facts(), report.left, standing(model_chat).failures) == ([], 1, 1)
    for shown in (
        report.error.chinese,
        standing(model_chat).error,
        (model_chat.runs()[0] / "note.md").read_text("utf-8"),
    ):
        assert reason in shown
    endpoint.otherwise = remember
    await model_chat.dream()
    assert (model_chat.texts(), standing(model_chat).failures) == ([LIKING[1:]], 0)


async def test_a_refused_output_limit_can_be_lowered(open_workspace, model_settings, endpoint):
    endpoint.otherwise = lambda call: (
        error(400, "max_tokens > 2048") if call.body["max_tokens"] > 2048 else remember(call)
    )
    report = await with_liking(Chat(open_workspace(**model_settings))).dream()
    assert "调小 EVIDENCE_LLM_MAX_TOKENS" in report.error.chinese
    assert (await Chat(open_workspace(**model_settings, llm_max_tokens=2048)).dream()).changes


async def test_a_stalled_model_holds_up_neither_recording_nor_a_second_runs_refusal(model_chat, endpoint):
    released = threading.Event()
    endpoint.then(lambda call: released.wait(60) and remember(call))
    running = asyncio.create_task(with_liking(model_chat).dream())
    await eventually(lambda: endpoint.calls)
    model_chat.say(BOB, "我下周一去把护照换了")
    with pytest.raises(BusyError):
        await model_chat.dream()
    released.set()
    assert (await running).changes
    await model_chat.dream()
    assert ["护照" in call.user for call in endpoint.calls] == [False, True]


async def test_a_run_killed_while_the_model_thinks_is_noted_as_interrupted_and_made_up(model_chat, endpoint, tmp_path):
    killed = threading.Event()
    endpoint.then(lambda call: killed.wait(60) and remember(call), remember)
    folder = with_liking(model_chat).workspace.folder
    variables = {"EVIDENCE_DATA_DIR": str(folder), "EVIDENCE_LLM_BASE_URL": endpoint.url, "EVIDENCE_LLM_MODEL": "mock"}
    process = await asyncio.create_subprocess_exec(
        *EVIDENCE, "dream", "--group", GROUP, cwd=tmp_path, env=os.environ | variables
    )
    try:
        await eventually(lambda: endpoint.calls)
    finally:
        process.kill()
        await process.wait()
        killed.set()
    assert model_chat.facts() == []
    assert (await model_chat.dream()).changes
    with model_chat.group.store.reading() as reader:
        assert sorted(packet.status for packet in reader.packets()) == ["done", "interrupted"]
    assert all((run / folders.NOTE).exists() for run in model_chat.runs())


async def test_a_commit_that_fails_halfway_leaves_nothing_and_is_reported(model_chat, endpoint, monkeypatch):
    def full(*_):
        raise StorageError("full")

    endpoint.otherwise = remember
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "save", full)
        report = await with_liking(model_chat).dream()
    assert (str(report.error), report.changes, model_chat.facts()) == ("full", [], [])
    assert (await model_chat.dream()).changes


async def test_an_unwritable_run_folder_fails_the_run_before_any_call(model_chat, endpoint):
    (with_liking(model_chat).group.folder / "runs").write_bytes(b"")
    assert isinstance((await model_chat.dream()).error, StorageError)
    assert not endpoint.calls


async def test_a_diff_that_could_not_be_written_is_reported_and_written_next_time(model_chat, endpoint):
    def block_the_diff(call):
        (model_chat.runs()[0] / folders.DIFF).mkdir()
        return remember(call)

    endpoint.then(block_the_diff)
    report = await with_liking(model_chat).dream()
    assert (type(report.error), len(report.changes), report.left) == (StorageError, 1, 0)
    (model_chat.runs()[0] / folders.DIFF).rmdir()
    await model_chat.dream()
    assert LIKING[1:] in (model_chat.runs()[0] / folders.DIFF).read_text("utf-8")


async def test_a_bug_counts_as_a_failure_and_frees_the_group(chat, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(steps, "prepare", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in str((await with_liking(chat).dream()).error)
    assert standing(chat).failures == 1 and "Traceback" in caplog.text
    assert not (await chat.dream()).error
