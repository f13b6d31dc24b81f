"""Check the folders, the database and the endpoint, and say how to fix what fails."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from PIL import Image, ImageDraw

from ...dream.run import call_ceiling, packet_ceiling, packets_bound
from ...errors import CeilingError, EvidenceError, StorageError
from ...files import ocr
from ...language.costs import estimate_note, money_text, yuan
from ...language.text import Masked, stamp
from ...llm.client import Endpoint
from ...llm.dialects import Function, Question, strict_object
from ...memory.store import Store
from ...memory.usage import EVERY_GROUP, Meter, month_total, monthly_ceiling
from ...memory.workspace import Workspace
from ...messages import OperatorLine, say
from ...settings import SQLITE_FILE, TOKEN_FILE, is_loopback
from ...system.env_files import harmless_mistakes
from ...system.extras import install_command
from ...system.ownership import protect_data
from ...system.threads import in_thread
from ..upkeep.nightly import next_night
from .health import survey

_LOW_DISK = 200 * 2**20
_SHORT_TOKEN = 12
_PUBLISHED_TOKEN = "choose-a-long-random-text"
_PING = Function("report", "回报", strict_object(ok={"type": "boolean"}), lambda arguments: arguments)
_TEXT = "Room 2468"  # Pillow's own font has no Chinese.


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    topic: str
    text: OperatorLine


async def examine(workspace: Workspace, now: int, *, full_size: bool = False) -> list[Finding]:
    """With `full_size`, the one call is as long as a real request, which shows a context that silently cuts it."""
    checks: dict[str, Callable[[Workspace, int], list[Finding]]] = {
        "settings": _settings,
        "access": _access,
        "folder": _folder,
        "database": _database,
        "privacy": _privacy,
        "groups": _groups,
        "money": _money,
    }
    findings = []
    for topic, check in checks.items():
        try:
            findings += await in_thread(check, workspace, now)
        except EvidenceError as error:
            findings.append(Finding("failed", topic, error.line))
    findings.append(await _ocr())
    settings = workspace.settings
    if not settings.llm_model:
        text = say("None is set, so the built-in updater runs and nothing leaves this machine.")
        return [*findings, Finding("ok", "endpoint", text)]
    if any(finding[:2] == ("failed", "database") for finding in findings):
        text = say("Not tried, since a call is booked in the database.")
        return [*findings, Finding("warning", "endpoint", text)]
    for model in dict.fromkeys(filter(None, (settings.llm_model, settings.llm_fast_model))):
        try:
            findings += await _endpoint(workspace, model, now, full_size)
        except CeilingError as error:
            text = say("{model} was not tried: {error}", model=model, error=error)
            findings.append(Finding("warning", "endpoint", text))
        except EvidenceError as error:
            findings.append(Finding("failed", "endpoint", say("{model}: {error}", model=model, error=error)))
    return findings


def _settings(workspace: Workspace, now: int) -> list[Finding]:
    settings, needed = workspace.settings, packet_ceiling(workspace.settings)
    night = next_night(settings, now)
    if night:
        when = f"{stamp(night, settings.zone)} ({settings.timezone})"
        text = say("The next nightly run is at {when}.", when=when)
        findings = [Finding("ok", "settings", text)]
    else:
        text = say("EVIDENCE_DREAM_CRON never fires, so only /dream updates profiles.")
        findings = [Finding("warning", "settings", text)]
    findings += [Finding("warning", "settings", mistake.line) for mistake in harmless_mistakes(workspace.env_files)]
    if settings.llm_model and min(settings.daily_tokens, settings.group_daily_tokens) < needed:
        fix = say(
            "A packet's two calls can book {needed:,} tokens. Raise EVIDENCE_DAILY_TOKENS and EVIDENCE_GROUP_DAILY_TOKENS above that.",
            needed=needed,
        )
        findings.append(Finding("warning", "settings", fix))
    return findings


def _money(workspace: Workspace, now: int) -> list[Finding]:
    settings = workspace.settings
    if not (settings.llm_model and settings.has_prices):
        return []
    with workspace.database.reading() as connection:
        month = month_total(connection, workspace.today(now).isoformat())
    most, packet = monthly_ceiling(settings), packets_bound(settings, 1).cost
    bound = yuan(packet, round_up=True)
    spent = OperatorLine(
        money_text(month, english=True) + estimate_note(month, english=True),
        untranslated=money_text(month) + estimate_note(month),
    )
    text = say("This month: {spent}. A packet costs up to {bound}.", spent=spent, bound=bound)
    if most is None:
        return [Finding("ok", "money", say("{text} No monthly ceiling is set.", text=text))]
    text = say("{text} The monthly ceiling is {most}.", text=text, most=yuan(most))
    if month.cost + packet <= most:
        return [Finding("ok", "money", text)]
    text = say("{text} That leaves too little, so runs may wait. Raise EVIDENCE_MONTHLY_YUAN.", text=text)
    return [Finding("warning", "money", text)]


def _access(workspace: Workspace, _now: int) -> list[Finding]:
    if not (access := workspace.settings.access):
        return []
    token, kept = access.token.get_secret_value(), workspace.folder / TOKEN_FILE
    if token and (len(token) < _SHORT_TOKEN or token == _PUBLISHED_TOKEN):
        text = say("ONEBOT_ACCESS_TOKEN is easy to guess. Choose a long random text.")
        return [Finding("warning", "access", text)]
    if token:
        text = say("Only events that come with the OneBot credential are recorded and obeyed.")
        return [Finding("ok", "access", text)]
    if os.access(kept, os.F_OK):
        text = say("bot.py admits only the token in {kept}. Any other bot needs ONEBOT_ACCESS_TOKEN.", kept=kept)
        return [Finding("ok", "access", text)]
    if access.secret.get_secret_value():
        text = say("Only ONEBOT_SECRET is set, so signed HTTP posts count, and a WebSocket needs ONEBOT_ACCESS_TOKEN.")
        return [Finding("warning", "access", text)]
    unset = say("ONEBOT_ACCESS_TOKEN is not set. bot.py makes a token as it starts. In any other bot,")
    if is_loopback(access.host):
        text = say("{unset} every program on this machine can pose as the gateway.", unset=unset)
        return [Finding("warning", "access", text)]
    text = say("{unset} the plugin refuses to serve on HOST={host}.", unset=unset, host=access.host)
    return [Finding("failed", "access", text)]


def _privacy(workspace: Workspace, _now: int) -> list[Finding]:
    if not os.access(workspace.folder, os.W_OK) or not workspace.folder.is_dir():  # Reported under "folder".
        return []
    protect_data(workspace.folder, workspace.settings)
    text = say("The data is closed to this machine's other users.")
    return [Finding("ok", "privacy", text)]


def _folder(workspace: Workspace, _now: int) -> list[Finding]:
    try:
        workspace.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=workspace.folder, buffering=0) as probe:
            probe.write(b"evidence")
    except OSError as error:
        text = say(
            "Cannot write in {folder}: {error}. Fix its permissions, or set EVIDENCE_DATA_DIR.",
            folder=workspace.folder,
            error=error,
        )
        return [Finding("failed", "folder", text)]
    free, groups = shutil.disk_usage(workspace.folder).free, workspace.group_ids()
    state = say(
        "{folder} holds {count} group(s), with {free:.1f} GB free.",
        folder=workspace.folder,
        count=len(groups),
        free=free / 2**30,
    )
    return [
        Finding("ok", "folder", state)
        if free > _LOW_DISK
        else Finding("warning", "folder", say("{state} Free some space.", state=state))
    ]


def _groups(workspace: Workspace, now: int) -> list[Finding]:
    findings = []
    for health in survey(workspace, now):
        for problem in health.problems:
            text = say("Group {health}: {problem}", health=health.id, problem=problem.line)
            findings.append(Finding("failed" if problem.level == "broken" else "warning", "groups", text))
    return findings


async def _ocr() -> Finding:
    command = install_command("ocr")
    if not ocr.is_installed():
        text = say(
            "Local OCR is not installed, so only a gateway's own OCR reads pictures. To add it, run: {command}",
            command=command,
        )
        return Finding("ok", "ocr", text)
    if fault := await ocr_fault():
        text = say(
            "Local OCR does not work ({fault}). Install the ocr extra again: {command}", fault=fault, command=command
        )
        return Finding("failed", "ocr", text)
    text = say("Local OCR is installed, and read a sample picture.")
    return Finding("ok", "ocr", text)


def _database(workspace: Workspace, now: int) -> list[Finding]:
    database, old_file = workspace.database, workspace.folder / SQLITE_FILE
    try:
        with Store(database, EVERY_GROUP).writing() as transaction:
            transaction.set_run_status(last_attempt=now)
    except StorageError as error:
        fix = (
            say("the file's permissions and the free space")
            if database.is_sqlite
            else say("the server and EVIDENCE_DATABASE_URL")
        )
        cause = error.line.rstrip(".。")
        return [Finding("failed", "database", say("{cause}. Check {fix}.", cause=cause, fix=fix))]
    name = database.url.get_backend_name()
    findings = [Finding("ok", "database", say("{name} is writable and up to date.", name=name))]
    if old_file.exists() and Path(database.url.database or "").resolve() != old_file.resolve():
        text = say(
            "{old_file} is no longer used. Bring its memory over with `evidence load-database`, then delete it: erasures do not reach it.",
            old_file=old_file,
        )
        findings.append(Finding("warning", "database", text))
    return findings


def _enlarge() -> OperatorLine:
    return say("Raise it (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS.")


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
    text = say("{model} answers, in structured mode {mode}.", model=model, mode=answer.mode)
    findings = [Finding("ok", "endpoint", text)]
    size = await endpoint.context_size()
    level: Literal["ok", "warning", "failed"] = "ok"
    if answer.prompt_was_cut:
        level = "failed"
        text = say(
            "The context window of {model} is too small: the server cut the request. {enlarge}",
            model=model,
            enlarge=_enlarge(),
        )
    elif size and size < needed and model == settings.llm_model:
        level = "failed" if size < settings.packet_tokens + 3000 else "warning"
        text = say(
            "The context window of {model} is {size:,} tokens, and a call can take {needed:,}. {enlarge}",
            model=model,
            size=size,
            needed=needed,
            enlarge=_enlarge(),
        )
    elif size or full_size:
        text = say("The context window is large enough.")
    else:
        text = say("The server does not state its context window. `evidence doctor --full-size` tries it.")
    return [*findings, Finding(level, "context", text)]


async def ocr_fault() -> str:
    """Empty if it works."""
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder, "trial.png")
            await in_thread(_draw, path)
            return "" if "2468" in await ocr.read_picture(path) else say("it misread a sample")
    except ocr.UnreadablePicture as error:
        return error.fault or error.line.rstrip(".。")
    except OSError as error:
        return say("cannot write a temporary file: {error}", error=error)
    finally:
        await ocr.close()


def _draw(path: Path) -> None:
    picture = Image.new("RGB", (320, 96), "white")
    ImageDraw.Draw(picture).text((24, 24), _TEXT, "black", font_size=40)
    picture.save(path)
