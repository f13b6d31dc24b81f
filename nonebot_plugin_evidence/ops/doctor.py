"""Check the folders, the database and the endpoint, and say how to fix what fails."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..dream.run import call_ceiling, packet_ceiling
from ..dream.updaters import CUT_PROMPT
from ..errors import CeilingError, EvidenceError, LostMemoryError, StorageError
from ..files import ocr
from ..journal.state import explain_pause
from ..journal.unread import list_unread
from ..language.text import Masked, stamp
from ..llm.client import Endpoint
from ..llm.dialects import Function, Question, strict_object
from ..memory.store import Store
from ..memory.usage import EVERY_GROUP, Meter
from ..ownership import protect_data
from ..settings import SQLITE_FILE, TOKEN_FILE, is_loopback
from ..upkeep.nightly import next_night
from ..workspace import Workspace
from .ocr_trial import ocr_fault

_LOW_DISK = 200 * 2**20
_SHORT_TOKEN = 12
_PUBLISHED_TOKEN = "choose-a-long-random-text"
_PING = Function("report", "回报", strict_object(ok={"type": "boolean"}), lambda arguments: arguments)
_ENLARGE = "Raise it (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    topic: str
    text: str


async def examine(workspace: Workspace, now: int, *, full_size: bool = False) -> list[Finding]:
    """With `full_size`, the one call is as long as a real request, which shows a context that silently cuts it."""
    checks: dict[str, Callable[[Workspace, int], list[Finding]]] = {
        "settings": _settings,
        "access": _access,
        "folder": _folder,
        "database": _database,
        "privacy": _privacy,
        "reading": _reading,
    }
    findings = []
    for topic, check in checks.items():
        try:
            findings += await asyncio.to_thread(check, workspace, now)
        except EvidenceError as error:
            findings.append(Finding("failed", topic, str(error)))
    findings.append(await _ocr())
    settings = workspace.settings
    if not settings.llm_model:
        return [
            *findings,
            Finding("ok", "endpoint", "None is set, so the built-in updater runs and nothing leaves this machine."),
        ]
    if any(finding[:2] == ("failed", "database") for finding in findings):
        return [*findings, Finding("warning", "endpoint", "Not tried, since a call is booked in the database.")]
    for model in dict.fromkeys(filter(None, (settings.llm_model, settings.llm_fast_model))):
        try:
            findings += await _endpoint(workspace, model, now, full_size)
        except CeilingError as error:
            findings.append(Finding("warning", "endpoint", f"{model} was not tried: {error}"))
        except EvidenceError as error:
            findings.append(Finding("failed", "endpoint", f"{model}: {error}"))
    return findings


def _settings(workspace: Workspace, now: int) -> list[Finding]:
    settings, needed = workspace.settings, packet_ceiling(workspace.settings)
    night = next_night(settings, now)
    if night:
        text = f"The next nightly run is at {stamp(night, settings.zone)} ({settings.timezone})."
        findings = [Finding("ok", "settings", text)]
    else:
        findings = [Finding("warning", "settings", "EVIDENCE_DREAM_CRON never fires, so only /dream updates profiles.")]
    if settings.llm_model and min(settings.daily_tokens, settings.group_daily_tokens) < needed:
        fix = f"A packet's two calls can book {needed:,} tokens. Raise EVIDENCE_DAILY_TOKENS and EVIDENCE_GROUP_DAILY_TOKENS above that."
        findings.append(Finding("warning", "settings", fix))
    return findings


def _access(workspace: Workspace, _now: int) -> list[Finding]:
    if not (doors := workspace.settings.doors):
        return []
    token, kept = doors.token.get_secret_value(), workspace.folder / TOKEN_FILE
    if token and (len(token) < _SHORT_TOKEN or token == _PUBLISHED_TOKEN):
        return [Finding("warning", "access", "ONEBOT_ACCESS_TOKEN is easy to guess. Choose a long random text.")]
    if token:
        return [Finding("ok", "access", "Only events that come with the OneBot credential are recorded and obeyed.")]
    if os.access(kept, os.F_OK):
        text = f"bot.py admits only the token in {kept}. Any other bot needs ONEBOT_ACCESS_TOKEN."
        return [Finding("ok", "access", text)]
    if doors.secret.get_secret_value():
        text = "Only ONEBOT_SECRET is set, so signed HTTP posts count, and a WebSocket needs ONEBOT_ACCESS_TOKEN."
        return [Finding("warning", "access", text)]
    unset = "ONEBOT_ACCESS_TOKEN is not set. bot.py makes a token as it starts. In any other bot,"
    if is_loopback(doors.host):
        return [Finding("warning", "access", f"{unset} every program on this machine can pose as the gateway.")]
    return [Finding("failed", "access", f"{unset} the plugin refuses to serve on HOST={doors.host}.")]


def _privacy(workspace: Workspace, _now: int) -> list[Finding]:
    if not os.access(workspace.folder, os.W_OK) or not workspace.folder.is_dir():  # Reported under "folder".
        return []
    protect_data(workspace.folder, workspace.settings)
    return [Finding("ok", "privacy", "The data is closed to this machine's other users.")]


def _folder(workspace: Workspace, _now: int) -> list[Finding]:
    try:
        workspace.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=workspace.folder, buffering=0) as probe:
            probe.write(b"evidence")
    except OSError as error:
        return [
            Finding(
                "failed",
                "folder",
                f"Cannot write in {workspace.folder}: {error.strerror}. Fix its permissions, or set EVIDENCE_DATA_DIR.",
            )
        ]
    free, groups = shutil.disk_usage(workspace.folder).free, workspace.group_ids()
    state = f"{workspace.folder} holds {len(groups)} group(s), with {free / 2**30:.1f} GB free."
    findings = [
        Finding("ok", "folder", state)
        if free > _LOW_DISK
        else Finding("warning", "folder", f"{state} Free some space.")
    ]
    for group_id in groups:
        try:
            journal = workspace.group(group_id).journal
            journal.roster()
            if pause := journal.state().pause:
                findings.append(Finding("failed", "folder", explain_pause(group_id, pause).english))
        except EvidenceError as error:
            findings.append(Finding("failed", "folder", str(error)))
    return findings


def _reading(workspace: Workspace, now: int) -> list[Finding]:
    findings = []
    for group in map(workspace.group, workspace.group_ids()):
        with suppress(StorageError):  # A damaged journal is named with the folder.
            for unread in list_unread(group.journal, now):
                findings.append(Finding("warning", "reading", f"Group {group.id}: {unread.explanation.english}"))
    return findings


async def _ocr() -> Finding:
    extra = "nonebot-plugin-evidence[ocr]"
    if not ocr.is_installed():
        text = f"Local OCR is not installed, so only a gateway's own OCR reads pictures. To add it, install {extra}."
        return Finding("ok", "ocr", text)
    if fault := await ocr_fault():
        return Finding("failed", "ocr", f"Local OCR does not work ({fault}). Install {extra} again.")
    return Finding("ok", "ocr", "Local OCR is installed, and read a sample picture.")


def _database(workspace: Workspace, now: int) -> list[Finding]:
    database, old_file = workspace.database, workspace.folder / SQLITE_FILE
    try:
        with Store(database, EVERY_GROUP).writing() as transaction:
            transaction.set_run_status(last_attempt=now)
    except StorageError as error:
        fix = (
            "the file's permissions and the free space"
            if database.is_sqlite
            else "the server and EVIDENCE_DATABASE_URL"
        )
        return [Finding("failed", "database", f"{str(error).rstrip('.')}. Check {fix}.")]
    findings = [Finding("ok", "database", f"{database.url.get_backend_name()} is writable and up to date.")]
    if old_file.exists() and Path(database.url.database or "").resolve() != old_file.resolve():
        text = f"{old_file} is no longer used. Bring its memory over with `evidence load-database`, then delete it: erasures do not reach it."
        findings.append(Finding("warning", "database", text))
    return findings + _lost_memory(workspace) + _runs(workspace)


def _lost_memory(workspace: Workspace) -> list[Finding]:
    """The first group that lacks it, since one remedy serves all."""
    for group in map(workspace.group, workspace.group_ids()):
        try:
            group.check_database()
        except LostMemoryError as error:
            return [Finding("failed", "database", str(error))]
        except StorageError:
            continue  # A damaged journal is named with the folder.
    return []


def _runs(workspace: Workspace) -> list[Finding]:
    findings = []
    for group in map(workspace.group, workspace.group_ids()):
        with group.bookkeeping.reading() as reader:
            status, latest = reader.run_status(), reader.packets(1)
        if status.last_error:
            findings.append(Finding("warning", "runs", f"The last run of group {group.id} failed: {status.last_error}"))
        elif status.backlog:
            text = (
                f"{status.backlog:,} messages of group {group.id} wait. Raise EVIDENCE_PACKETS_PER_RUN if that grows."
            )
            findings.append(Finding("warning", "runs", text))
        if latest and CUT_PROMPT in latest[0].details.warnings:
            findings.append(
                Finding("warning", "context", f"The server cut the last request of group {group.id}. {_ENLARGE}")
            )
    return findings


async def _endpoint(workspace: Workspace, model: str, now: int, full_size: bool) -> list[Finding]:
    settings, needed = workspace.settings, call_ceiling(workspace.settings)
    endpoint = Endpoint(settings, model, workspace.folder)
    padding = "".join(
        f"{n} | 上下文 | 这一行只用来占位，不必理会。\n" for n in range((needed - settings.llm_max_tokens) // 22)
    )
    instruction = Masked('有 report 函数就调用它，没有就只输出 json：{"ok":true}')
    question = Question(
        instruction, Masked((padding if full_size else "") + "请回报。"), _PING, min(settings.llm_max_tokens, 1024)
    )
    answer = await endpoint.ask(
        question, Meter(workspace.database, settings, EVERY_GROUP, workspace.today(now).isoformat(), "doctor")
    )
    findings = [Finding("ok", "endpoint", f"{model} answers, in structured mode {answer.mode}.")]
    size = await endpoint.context_size()
    if answer.prompt_was_cut:
        findings.append(
            Finding(
                "failed",
                "context",
                f"The context window of {model} is too small: the server cut the request. {_ENLARGE}",
            )
        )
    elif size and size < needed and model == settings.llm_model:
        level: Literal["failed", "warning"] = "failed" if size < settings.packet_tokens + 3000 else "warning"
        findings.append(
            Finding(
                level,
                "context",
                f"The context window of {model} is {size:,} tokens, and a call can take {needed:,}. {_ENLARGE}",
            )
        )
    elif size or full_size:
        findings.append(Finding("ok", "context", "The context window is large enough."))
    else:
        findings.append(
            Finding(
                "ok", "context", "The server does not state its context window. `evidence doctor --full-size` tries it."
            )
        )
    return findings
