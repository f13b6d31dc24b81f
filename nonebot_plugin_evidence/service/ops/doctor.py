"""Check the folders, the database and the endpoint, and say how to fix what fails."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ...dream.run import call_ceiling, packet_ceiling, packets_bound
from ...errors import CeilingError, EvidenceError, StorageError
from ...files import ocr
from ...language.costs import estimate_note, money_text, yuan
from ...language.text import Masked, stamp
from ...llm.client import Endpoint
from ...llm.dialects import Function, Question, strict_object
from ...memory.store import Store
from ...memory.usage import EVERY_GROUP, Meter
from ...memory.workspace import Workspace
from ...messages import OperatorLine, joined, say
from ...settings import SQLITE_FILE, TOKEN_FILE, is_loopback
from ...system.env_files import harmless_mistakes
from ...system.extras import install_command
from ...system.ownership import protect_data
from ...system.threads import in_thread
from ..status import spending_of
from ..upkeep.nightly import next_night
from .health import survey

Grade = Literal["ok", "warning", "failed"]
Results = Iterator[tuple[Grade, OperatorLine]]
_LOW_DISK = 200 * 2**20
_SHORT_TOKEN = 12
_PUBLISHED_TOKEN = "choose-a-long-random-text"
_PING = Function("report", "回报", strict_object(ok={"type": "boolean"}), lambda arguments: arguments)
_SAMPLE = "Room 2468"  # Pillow's own font has no Chinese.


class Finding(NamedTuple):
    level: Grade
    topic: str
    text: OperatorLine


async def examine(workspace: Workspace, now: int, *, full_size: bool = False) -> list[Finding]:
    """With `full_size`, the one call is as long as a real request, which shows a context that silently cuts it."""
    findings = await in_thread(lambda: list(_local_findings(workspace, now)))
    findings.append(await _ocr())
    settings = workspace.settings
    if not settings.llm_model:
        text = say("None is set, so the built-in updater runs and nothing leaves this machine.")
        return [*findings, Finding("ok", "endpoint", text)]
    if any(finding[:2] == ("failed", "database") for finding in findings):
        return [*findings, Finding("warning", "endpoint", say("Not tried, since a call is booked in the database."))]
    for model in dict.fromkeys(filter(None, (settings.llm_model, settings.llm_fast_model))):
        try:
            findings += await _endpoint(workspace, model, now, full_size)
        except CeilingError as error:
            text = say("{model} was not tried: {error}", model=model, error=error)
            findings.append(Finding("warning", "endpoint", text))
        except EvidenceError as error:
            findings.append(Finding("failed", "endpoint", say("{model}: {error}", model=model, error=error)))
    return findings


def _local_findings(workspace: Workspace, now: int) -> Iterator[Finding]:
    """A check's name is the topic of its lines."""
    for check in (_settings, _access, _folder, _database, _privacy, _groups, _money):
        topic = check.__name__.lstrip("_")
        try:
            yield from (Finding(level, topic, text) for level, text in check(workspace, now))
        except EvidenceError as error:
            yield Finding("failed", topic, error.line)


def _settings(workspace: Workspace, now: int) -> Results:
    settings, needed = workspace.settings, packet_ceiling(workspace.settings)
    if night := next_night(settings, now):
        yield (
            "ok",
            say("The next nightly run is at {when}.", when=f"{stamp(night, settings.zone)} ({settings.timezone})"),
        )
    else:
        yield "warning", say("EVIDENCE_DREAM_CRON never fires, so only /dream updates profiles.")
    for mistake in harmless_mistakes(workspace.env_files):
        yield "warning", mistake.line
    if settings.llm_model and min(settings.daily_tokens, settings.group_daily_tokens) < needed:
        cause = say("A packet's two calls can book {needed:,} tokens.", needed=needed)
        yield "warning", joined(cause, say("Raise EVIDENCE_DAILY_TOKENS and EVIDENCE_GROUP_DAILY_TOKENS above that."))


def _money(workspace: Workspace, now: int) -> Results:
    settings = workspace.settings
    if not (settings.llm_model and settings.has_prices):
        return
    spending, packet = spending_of(workspace, workspace.today(now)), packets_bound(settings, 1).cost
    english, chinese = (
        money_text(spending.month, english=e) + estimate_note(spending.month, english=e) for e in (True, False)
    )
    spent, bound = OperatorLine(english, untranslated=chinese), yuan(packet, round_up=True)
    text = say("This month: {spent}. A packet costs up to {bound}.", spent=spent, bound=bound)
    if spending.ceiling is None:
        yield "ok", joined(text, say("No monthly ceiling is set."))
        return
    text = joined(text, say("The monthly ceiling is {most}.", most=yuan(spending.ceiling)))
    advice = say("That leaves too little, so runs may wait. Raise EVIDENCE_MONTHLY_YUAN.")
    yield ("ok", text) if spending.month.cost + packet <= spending.ceiling else ("warning", joined(text, advice))


def _access(workspace: Workspace, now: int) -> Results:
    if not (access := workspace.settings.access):
        return
    token, kept = access.token.get_secret_value(), workspace.folder / TOKEN_FILE
    unset = say("ONEBOT_ACCESS_TOKEN is not set. bot.py makes a token as it starts. In any other bot,")
    if token and (len(token) < _SHORT_TOKEN or token == _PUBLISHED_TOKEN):
        yield "warning", say("ONEBOT_ACCESS_TOKEN is easy to guess. Choose a long random text.")
    elif token:
        yield "ok", say("Only events that come with the OneBot credential are recorded and obeyed.")
    elif os.access(kept, os.F_OK):
        yield "ok", say("bot.py admits only the token in {kept}. Any other bot needs ONEBOT_ACCESS_TOKEN.", kept=kept)
    elif access.secret.get_secret_value():
        text = say("Only ONEBOT_SECRET is set, so signed HTTP posts count, and a WebSocket needs ONEBOT_ACCESS_TOKEN.")
        yield "warning", text
    elif is_loopback(access.host):
        yield "warning", joined(unset, say("every program on this machine can pose as the gateway."))
    else:
        yield "failed", joined(unset, say("the plugin refuses to serve on HOST={host}.", host=access.host))


def _privacy(workspace: Workspace, now: int) -> Results:
    if os.access(workspace.folder, os.W_OK) and workspace.folder.is_dir():  # Or it is reported under "folder".
        protect_data(workspace.folder, workspace.settings)
        yield "ok", say("The data is closed to this machine's other users.")


def _folder(workspace: Workspace, now: int) -> Results:
    try:
        (folder := workspace.folder).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"evidence")
    except OSError as error:
        cause = say("Cannot write in {folder}: {error}.", folder=folder, error=error)
        raise StorageError(joined(cause, say("Fix its permissions, or set EVIDENCE_DATA_DIR."))) from error
    free, count = shutil.disk_usage(folder).free, len(workspace.group_ids())
    state = say(
        "{folder} holds {count} group(s), with {free:.1f} GB free.", folder=folder, count=count, free=free / 2**30
    )
    yield ("ok", state) if free > _LOW_DISK else ("warning", joined(state, say("Free some space.")))


def _groups(workspace: Workspace, now: int) -> Results:
    for health in survey(workspace, now):
        for problem in health.problems:
            text = say("Group {group}: {problem}", group=health.id, problem=problem.line)
            yield "failed" if problem.level == "broken" else "warning", text


async def _ocr() -> Finding:
    command = install_command("ocr")
    if not ocr.is_installed():
        text = say("Local OCR is not installed, so only a gateway's own OCR reads pictures.")
        return Finding("ok", "ocr", joined(text, say("To add it, run: {command}", command=command)))
    if fault := await _ocr_fault():
        text = say("Local OCR does not work ({fault}).", fault=fault)
        return Finding("failed", "ocr", joined(text, say("Install the ocr extra again: {command}", command=command)))
    return Finding("ok", "ocr", say("Local OCR is installed, and read a sample picture."))


def _database(workspace: Workspace, now: int) -> Results:
    database, old_file = workspace.database, workspace.folder / SQLITE_FILE
    try:
        with Store(database, EVERY_GROUP).writing() as transaction:
            transaction.set_run_status(last_attempt=now)
    except StorageError as error:
        fix = say(
            "the file's permissions and the free space"
            if database.is_sqlite
            else "the server and EVIDENCE_DATABASE_URL"
        )
        raise StorageError("{cause}. Check {fix}.", cause=error.line.rstrip(".。"), fix=fix) from error
    yield "ok", say("{name} is writable and up to date.", name=database.url.get_backend_name())
    if old_file.exists() and Path(database.url.database or "").resolve() != old_file.resolve():
        fix = say("Bring its memory over with `evidence load-database`, then delete it: erasures do not reach it.")
        yield "warning", joined(say("{old_file} is no longer used.", old_file=old_file), fix)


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
    answers = say("{model} answers, in structured mode {mode}.", model=model, mode=answer.mode)
    size = await endpoint.context_size()
    level: Grade = "ok"
    if answer.prompt_was_cut:
        level, text = (
            "failed",
            say("The context window of {model} is too small: the server cut the request.", model=model),
        )
    elif size and size < needed and model == settings.llm_model:
        level = "failed" if size < settings.packet_tokens + 3000 else "warning"
        sizes = {"model": model, "size": size, "needed": needed}
        text = say("The context window of {model} is {size:,} tokens, and a call can take {needed:,}.", **sizes)
    elif size or full_size:
        text = say("The context window is large enough.")
    else:
        text = say("The server does not state its context window. `evidence doctor --full-size` tries it.")
    if level != "ok":
        text = joined(text, say("Raise it (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS."))
    return [Finding("ok", "endpoint", answers), Finding(level, "context", text)]


async def _ocr_fault() -> str:
    """Try the engine on a picture whose text is known. Empty if it works."""
    try:
        with tempfile.TemporaryDirectory() as folder:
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
    from PIL import Image, ImageDraw

    picture = Image.new("RGB", (320, 96), "white")
    ImageDraw.Draw(picture).text((24, 24), _SAMPLE, "black", font_size=40)
    picture.save(path)
