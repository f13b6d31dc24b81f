"""Put labelled questions to the configured model through the service, as `/ask` does. `benchmarks.endpoint` runs it.

A folder has messages.jsonl (id, group, time, user, name, text) and questions.jsonl (group, question, answer, evidence).
A question without evidence has no answer in the chat, and should be declined. The main model grades each reply
against the labelled answer, so read the replies that it calls wrong. Its calls are not counted in a question's cost.
"""

import argparse
import asyncio
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from nonebot_plugin_evidence.answers.inquiry import NO_EVIDENCE
from nonebot_plugin_evidence.errors import EvidenceError
from nonebot_plugin_evidence.journal.records import Record
from nonebot_plugin_evidence.language.markup import typed
from nonebot_plugin_evidence.language.masking import Masker
from nonebot_plugin_evidence.language.text import Masked
from nonebot_plugin_evidence.llm.client import Endpoint
from nonebot_plugin_evidence.llm.dialects import Function, Question, strict_object
from nonebot_plugin_evidence.memory.workspace import Group, Workspace
from nonebot_plugin_evidence.service.core import Service
from nonebot_plugin_evidence.service.edits import Person

Json = dict[str, Any]
_GRADING = Masked(
    "You grade a reply to a question against the expected one. It is right if it gives the expected substance and "
    "contradicts none of it, in any wording or language. More detail is fine; missing the main point is wrong. "
    'Call grade_reply if it is offered, or else write only json: {"right": true}'
)


class Outcome(NamedTuple):
    verdict: str
    """right, wrong, declined or failed."""
    reply: str
    cites_evidence: bool = False
    calls: int = 0
    input_tokens: int = 0


class Chat(NamedTuple):
    group: Group
    now: int
    labels: dict[str, str]
    """From a record's id to its id in the set."""


def _read_grade(arguments: Json) -> bool:
    if not isinstance(right := arguments.get("right"), bool):
        raise ValueError("缺少 right")
    return right


_GRADE = Function("grade_reply", "Submit the grade", strict_object(right={"type": "boolean"}), _read_grade)


def _lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def _record(group: Group, messages: list[Json]) -> Chat:
    users: dict[str, str] = {}
    records = [
        Record(
            kind="message",
            time=message["time"],
            user=users.setdefault(message["user"], str(810_000_001 + len(users))),
            nickname=message["name"],
            text=typed(message["text"]).strip(),
            message_id=message["id"],
            origin="import",
        )
        for message in messages
    ]
    labels = {record.id: record.message_id for record in group.record(records)}
    return Chat(group, max(record.time for record in records) + 3600, labels)


async def _is_right(chat: Chat, case: Json, reply: str) -> bool:
    group, settings = chat.group, chat.group.settings
    mask = Masker(group.journal.roster().members, group.id).mask
    user = Masked(f"Question: {mask(case['question'])}\nExpected: {mask(str(case['answer']))}\nReply: {mask(reply)}")
    endpoint = Endpoint(settings, settings.llm_model, group.workspace.folder)
    question = Question(_GRADING, user, _GRADE, settings.llm_max_tokens)
    return (await endpoint.ask(question, group.meter("doctor", chat.now))).value


async def _ask(service: Service, chat: Chat, asker: int, case: Json) -> Outcome:
    """Each question comes from a new member, so that it has no conversation."""
    try:
        async with service.ask(chat.group, Person(str(asker), False), case["question"], chat.now) as reply:
            text = reply.retrieval.restore(reply.text, reply.cited)
        evidence = case.get("evidence") or []
        if reply.text == NO_EVIDENCE:
            verdict = "declined"
        else:
            verdict = "right" if evidence and await _is_right(chat, case, text) else "wrong"
    except EvidenceError as error:
        return Outcome("failed", str(error))
    cites = any(chat.labels.get(hit.record) in evidence for hit in reply.cited)
    return Outcome(verdict, text, cites, reply.calls, reply.usage.input_tokens)


def _report(name: str, results: list[tuple[Json, Outcome]], every_reply: bool) -> Iterator[str]:
    for has_answer, title in ((True, "with an answer"), (False, "without one")):
        if part := [outcome for case, outcome in results if bool(case.get("evidence")) == has_answer]:
            counts = Counter(outcome.verdict for outcome in part)
            verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("right", "wrong", "declined", "failed"))
            cited = f"; {sum(outcome.cites_evidence for outcome in part)} cite a labelled message" if has_answer else ""
            yield f"{name}: of {len(part)} questions {title}, {verdicts}{cited}"
    if done := [outcome for _, outcome in results if outcome.verdict != "failed"]:
        calls, sent = [outcome.calls for outcome in done], [outcome.input_tokens for outcome in done]
        yield (
            f"{name}: a question took {mean(calls):.2f} calls (at most {max(calls)}) "
            f"and {mean(sent):,.0f} input tokens (at most {max(sent):,})"
        )
    for case, outcome in results:
        if every_reply or outcome.verdict != ("right" if case.get("evidence") else "declined"):
            yield f"  [{outcome.verdict}] {case['question']} → {outcome.reply} ← {case.get('answer') or 'no answer'}"


async def measure_answers(workspace: Workspace, options: argparse.Namespace) -> None:
    service, turns = Service(workspace), asyncio.Semaphore(options.at_once)

    async def one(chat: Chat, asker: int, case: Json) -> tuple[Json, Outcome]:
        async with turns:
            return case, await _ask(service, chat, asker, case)

    for number, folder in enumerate(options.answers):
        cases = [case for path in options.questions or [folder / "questions.jsonl"] for case in _lines(path)]
        if options.limit and options.limit < len(cases):
            cases = random.Random(0).sample(cases, options.limit)
        homes = ["" if options.one_group else str(case["group"]) for case in cases]
        messages: dict[str, list[Json]] = defaultdict(list)
        for message in _lines(folder / "messages.jsonl"):
            messages["" if options.one_group else str(message["group"])].append(message)
        if unknown := set(homes) - set(messages):
            raise SystemExit(f"{folder} has no messages of {', '.join(sorted(unknown))}.")
        chats = {
            home: _record(workspace.group(str(710_000_001 + 10_000 * number + place)), messages[home])
            for place, home in enumerate(dict.fromkeys(homes))
        }
        asked = (one(chats[homes[place]], 890_000_001 + place, case) for place, case in enumerate(cases))
        print(*_report(folder.name, await asyncio.gather(*asked), options.replies), sep="\n")
