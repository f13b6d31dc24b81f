"""Check the folders, the database and the endpoint, and say how to fix what fails."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from ..bilingual import Line, os_cause, say
from ..dream.run import call_ceiling, packet_ceiling, packets_bound
from ..env_files import harmless_mistakes
from ..errors import CeilingError, EvidenceError, StorageError
from ..extras import install_command
from ..files import ocr
from ..language.costs import estimate_note, money_text, yuan
from ..language.text import Masked, stamp
from ..llm.client import Endpoint
from ..llm.dialects import Function, Question, strict_object
from ..memory.store import Store
from ..memory.usage import EVERY_GROUP, Meter, month_total, monthly_ceiling
from ..ownership import protect_data
from ..settings import SQLITE_FILE, TOKEN_FILE, is_loopback
from ..upkeep.nightly import next_night
from ..workspace import Workspace
from .health import survey
from .ocr_trial import ocr_fault

_LOW_DISK = 200 * 2**20
_SHORT_TOKEN = 12
_PUBLISHED_TOKEN = "choose-a-long-random-text"
_PING = Function("report", "回报", strict_object(ok={"type": "boolean"}), lambda arguments: arguments)


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    topic: str
    text: Line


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
            findings += await asyncio.to_thread(check, workspace, now)
        except EvidenceError as error:
            findings.append(Finding("failed", topic, error.line))
    findings.append(await _ocr())
    settings = workspace.settings
    if not settings.llm_model:
        text = say(
            "None is set, so the built-in updater runs and nothing leaves this machine.",
            "没有设置模型，所以用内置规则整理，任何内容都不会离开本机。",
        )
        return [*findings, Finding("ok", "endpoint", text)]
    if any(finding[:2] == ("failed", "database") for finding in findings):
        text = say("Not tried, since a call is booked in the database.", "没有测试，因为每次调用都要先在数据库里记账。")
        return [*findings, Finding("warning", "endpoint", text)]
    for model in dict.fromkeys(filter(None, (settings.llm_model, settings.llm_fast_model))):
        try:
            findings += await _endpoint(workspace, model, now, full_size)
        except CeilingError as error:
            text = say(f"{model} was not tried: {error}", f"没有测试 {model}：{error}")
            findings.append(Finding("warning", "endpoint", text))
        except EvidenceError as error:
            findings.append(Finding("failed", "endpoint", say(f"{model}: {error}", f"{model}：{error}")))
    return findings


def _settings(workspace: Workspace, now: int) -> list[Finding]:
    settings, needed = workspace.settings, packet_ceiling(workspace.settings)
    night = next_night(settings, now)
    if night:
        when = f"{stamp(night, settings.zone)} ({settings.timezone})"
        text = say(f"The next nightly run is at {when}.", f"下一次夜间整理在 {when}。")
        findings = [Finding("ok", "settings", text)]
    else:
        text = say(
            "EVIDENCE_DREAM_CRON never fires, so only /dream updates profiles.",
            "EVIDENCE_DREAM_CRON 永远不会触发，所以只有 /dream 会更新记忆。",
        )
        findings = [Finding("warning", "settings", text)]
    findings += [Finding("warning", "settings", mistake.line) for mistake in harmless_mistakes(workspace.env_files)]
    if settings.llm_model and min(settings.daily_tokens, settings.group_daily_tokens) < needed:
        fix = say(
            f"A packet's two calls can book {needed:,} tokens. Raise EVIDENCE_DAILY_TOKENS and EVIDENCE_GROUP_DAILY_TOKENS above that.",
            f"一个证据包的两次调用最多要预留 {needed:,} token。请把 EVIDENCE_DAILY_TOKENS 和 EVIDENCE_GROUP_DAILY_TOKENS 调到比它大。",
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
    english = f"This month: {money_text(month, english=True)}{estimate_note(month, english=True)}. A packet costs up to {bound}."
    chinese = f"本月花费：{money_text(month)}{estimate_note(month)}。一个证据包最多 {bound}。"
    if most is None:
        return [Finding("ok", "money", say(f"{english} No monthly ceiling is set.", f"{chinese}没有设置每月上限。"))]
    english, chinese = f"{english} The monthly ceiling is {yuan(most)}.", f"{chinese}每月上限是 {yuan(most)}。"
    if month.cost + packet <= most:
        return [Finding("ok", "money", say(english, chinese))]
    text = say(
        f"{english} That leaves too little, so runs may wait. Raise EVIDENCE_MONTHLY_YUAN.",
        f"{chinese}剩下的不够了，整理可能会暂停。请调高 EVIDENCE_MONTHLY_YUAN。",
    )
    return [Finding("warning", "money", text)]


def _access(workspace: Workspace, _now: int) -> list[Finding]:
    if not (doors := workspace.settings.doors):
        return []
    token, kept = doors.token.get_secret_value(), workspace.folder / TOKEN_FILE
    if token and (len(token) < _SHORT_TOKEN or token == _PUBLISHED_TOKEN):
        text = say(
            "ONEBOT_ACCESS_TOKEN is easy to guess. Choose a long random text.",
            "ONEBOT_ACCESS_TOKEN 太容易猜到，请换成一长串随机字符。",
        )
        return [Finding("warning", "access", text)]
    if token:
        text = say(
            "Only events that come with the OneBot credential are recorded and obeyed.",
            "只记录和执行带着 OneBot 凭据的事件。",
        )
        return [Finding("ok", "access", text)]
    if os.access(kept, os.F_OK):
        text = say(
            f"bot.py admits only the token in {kept}. Any other bot needs ONEBOT_ACCESS_TOKEN.",
            f"bot.py 只认 {kept} 里的令牌。装在别的机器人里时，要设置 ONEBOT_ACCESS_TOKEN。",
        )
        return [Finding("ok", "access", text)]
    if doors.secret.get_secret_value():
        text = say(
            "Only ONEBOT_SECRET is set, so signed HTTP posts count, and a WebSocket needs ONEBOT_ACCESS_TOKEN.",
            "只设置了 ONEBOT_SECRET，所以只认带签名的 HTTP 上报。用 WebSocket 的话，要设置 ONEBOT_ACCESS_TOKEN。",
        )
        return [Finding("warning", "access", text)]
    unset = say(
        "ONEBOT_ACCESS_TOKEN is not set. bot.py makes a token as it starts. In any other bot,",
        "没有设置 ONEBOT_ACCESS_TOKEN。bot.py 启动时会自己生成令牌；装在别的机器人里时，",
    )
    if is_loopback(doors.host):
        text = say(
            f"{unset} every program on this machine can pose as the gateway.", f"{unset}本机的任何程序都能冒充协议端。"
        )
        return [Finding("warning", "access", text)]
    text = say(
        f"{unset} the plugin refuses to serve on HOST={doors.host}.", f"{unset}插件会拒绝在 HOST={doors.host} 上服务。"
    )
    return [Finding("failed", "access", text)]


def _privacy(workspace: Workspace, _now: int) -> list[Finding]:
    if not os.access(workspace.folder, os.W_OK) or not workspace.folder.is_dir():  # Reported under "folder".
        return []
    protect_data(workspace.folder, workspace.settings)
    text = say("The data is closed to this machine's other users.", "本机的其他用户读不到这些数据。")
    return [Finding("ok", "privacy", text)]


def _folder(workspace: Workspace, _now: int) -> list[Finding]:
    try:
        workspace.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=workspace.folder, buffering=0) as probe:
            probe.write(b"evidence")
    except OSError as error:
        text = say(
            f"Cannot write in {workspace.folder}: {error.strerror}. Fix its permissions, or set EVIDENCE_DATA_DIR.",
            f"无法写入 {workspace.folder}：{os_cause(error)}。请修改它的权限，或者设置 EVIDENCE_DATA_DIR。",
        )
        return [Finding("failed", "folder", text)]
    free, groups = shutil.disk_usage(workspace.folder).free, workspace.group_ids()
    state = say(
        f"{workspace.folder} holds {len(groups)} group(s), with {free / 2**30:.1f} GB free.",
        f"{workspace.folder} 里有 {len(groups)} 个群，磁盘还剩 {free / 2**30:.1f} GB。",
    )
    return [
        Finding("ok", "folder", state)
        if free > _LOW_DISK
        else Finding("warning", "folder", say(f"{state} Free some space.", f"{state}请腾出一些空间。"))
    ]


def _groups(workspace: Workspace, now: int) -> list[Finding]:
    findings = []
    for health in survey(workspace, now):
        for problem in health.problems:
            text = say(f"Group {health.id}: {problem.line}", f"群 {health.id}：{problem.line}")
            findings.append(Finding("failed" if problem.level == "broken" else "warning", "groups", text))
    return findings


async def _ocr() -> Finding:
    command = install_command("ocr")
    if not ocr.is_installed():
        text = say(
            f"Local OCR is not installed, so only a gateway's own OCR reads pictures. To add it, run: {command}",
            f"没有安装本地文字识别，图片只能靠协议端自带的识别来读。需要的话，请运行：{command}",
        )
        return Finding("ok", "ocr", text)
    if fault := await ocr_fault():
        text = say(
            f"Local OCR does not work ({fault}). Install the ocr extra again: {command}",
            f"本地文字识别用不了（{fault}）。请重新安装 ocr 组件：{command}",
        )
        return Finding("failed", "ocr", text)
    text = say("Local OCR is installed, and read a sample picture.", "本地文字识别已安装，样图识别正确。")
    return Finding("ok", "ocr", text)


def _database(workspace: Workspace, now: int) -> list[Finding]:
    database, old_file = workspace.database, workspace.folder / SQLITE_FILE
    try:
        with Store(database, EVERY_GROUP).writing() as transaction:
            transaction.set_run_status(last_attempt=now)
    except StorageError as error:
        fix = (
            say("the file's permissions and the free space", "文件的权限和磁盘的剩余空间")
            if database.is_sqlite
            else say("the server and EVIDENCE_DATABASE_URL", " EVIDENCE_DATABASE_URL 和数据库服务")
        )
        cause = error.line.rstrip(".。")
        return [Finding("failed", "database", say(f"{cause}. Check {fix}.", f"{cause}。请检查{fix}。"))]
    name = database.url.get_backend_name()
    findings = [
        Finding("ok", "database", say(f"{name} is writable and up to date.", f"{name} 可以写入，结构是最新的。"))
    ]
    if old_file.exists() and Path(database.url.database or "").resolve() != old_file.resolve():
        text = say(
            f"{old_file} is no longer used. Bring its memory over with `evidence load-database`, then delete it: erasures do not reach it.",
            f"{old_file} 已经不再使用。请用 `evidence load-database` 把里面的记忆搬过来，再删掉它：删除数据时不会清理这个文件。",
        )
        findings.append(Finding("warning", "database", text))
    return findings


def _enlarge() -> Line:
    return say(
        "Raise it (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower EVIDENCE_PACKET_TOKENS.",
        "请调大上下文长度（Ollama 用 OLLAMA_CONTEXT_LENGTH），或者调小 EVIDENCE_PACKET_TOKENS。",
    )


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
    text = say(
        f"{model} answers, in structured mode {answer.mode}.", f"{model} 能正常回答，结构化输出的方式是 {answer.mode}。"
    )
    findings = [Finding("ok", "endpoint", text)]
    size = await endpoint.context_size()
    level: Literal["ok", "warning", "failed"] = "ok"
    if answer.prompt_was_cut:
        level = "failed"
        text = say(
            f"The context window of {model} is too small: the server cut the request. {_enlarge()}",
            f"{model} 的上下文长度不够，模型服务截断了请求。{_enlarge()}",
        )
    elif size and size < needed and model == settings.llm_model:
        level = "failed" if size < settings.packet_tokens + 3000 else "warning"
        text = say(
            f"The context window of {model} is {size:,} tokens, and a call can take {needed:,}. {_enlarge()}",
            f"{model} 的上下文长度是 {size:,} token，而一次调用最多要 {needed:,}。{_enlarge()}",
        )
    elif size or full_size:
        text = say("The context window is large enough.", "上下文长度够用。")
    else:
        text = say(
            "The server does not state its context window. `evidence doctor --full-size` tries it.",
            "模型服务没有说明上下文长度。可以用 `evidence doctor --full-size` 实测。",
        )
    return [*findings, Finding(level, "context", text)]
