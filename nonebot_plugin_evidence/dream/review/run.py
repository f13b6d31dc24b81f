"""A run of reviews. Each profile is one packet of it, with a diff and a note, and the run is undone like any other."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from msgspec import structs

from ...errors import CeilingError, InputError
from ...journal.audience import JUDGING_MODEL
from ...language.costs import Usage
from ...language.masking import Masker
from ...language.text import Masked, tokens
from ...llm.client import Endpoint, input_tokens
from ...llm.dialects import Question
from ...memory.facts import Change, Fact
from ...memory.rows import Attempt
from ...memory.runs import Details, PacketRun, Refusal
from ...memory.usage import Meter
from ...memory.workspace import Group
from ...system.threads import in_thread
from .. import attempts, folders, verdicts
from ..guards.citation import Refused
from ..run import Report, run_job
from ..steps import Outcome, outcome_of, with_cost
from ..updaters import check_tokens
from .prompt import CHECK_SYSTEM, Findings, Wording
from .rules import ReviewGuards, refusal_of
from .schedule import night_affords, waiting

MAX_PROFILES = 50
"""In one run. The next goes on with the others."""


@dataclass(frozen=True)
class ReviewRequest:
    facts: dict[int, Fact]
    """A whole profile, unless it is too long for one call."""
    wording: Wording
    question: Question[Findings]
    last_change: int

    @property
    def most(self) -> Usage:
        """The second opinion shows facts in pairs, and gets twice the room."""
        return Usage(3 * input_tokens(self.question), 2 * self.question.max_tokens)


@dataclass(frozen=True)
class ReviewPreview:
    profiles: int
    facts: int
    calls: int
    most: Usage
    left: int


def preview_review(group: Group, now: int) -> ReviewPreview:
    """It calls no model and moves nothing."""
    require_model(group)
    profiles = waiting(group, now, only_due=False)
    requests = [request for profile in profiles[:MAX_PROFILES] for request in _requests(group, profile.subject, now)]
    most = sum((request.most.at(group.settings.prices()) for request in requests), Usage())
    taken, facts = min(len(profiles), MAX_PROFILES), sum(len(request.facts) for request in requests)
    return ReviewPreview(taken, facts, 2 * len(requests), most, len(profiles) - taken)


async def review(group: Group, now: int, *, at_night: bool = False) -> Report:
    """At night, only the profiles that are due and that the month affords. The report's `left` counts profiles."""
    require_model(group)

    async def work(report: Report) -> None:
        profiles = await in_thread(waiting, group, now, only_due=at_night)
        report.left = len(profiles)
        with suppress(CeilingError) if at_night else nullcontext():
            for profile in profiles[:MAX_PROFILES]:
                requests = await in_thread(_requests, group, profile.subject, now)
                most = sum(request.most.input_tokens for request in requests)
                if at_night and not await in_thread(night_affords, group, now, most):
                    break
                for request in requests:
                    report.add(await _review_one(group, request, report.run, now))
                report.left -= 1

    return await run_job(group, Attempt(attempts.REVIEW, now, "review"), work)


def require_model(group: Group) -> None:
    if not group.settings.llm_model:
        raise InputError(
            "A review needs a model. Set EVIDENCE_LLM_BASE_URL and EVIDENCE_LLM_MODEL.",
            "复查要用模型，机器人还没有配置",
        )


def _requests(group: Group, subject: str, now: int) -> list[ReviewRequest]:
    """Read just before the call, since the last profile's may have taken minutes."""
    with group.store.reading() as reader:
        facts, last_change = reader.facts(JUDGING_MODEL, [subject]), reader.run_status().last_change
    settings = group.settings
    wording = Wording(Masker(group.journal.roster().members, group.id), settings.zone, group.workspace.today(now))
    facts.sort(key=lambda fact: (fact.topic, fact.said_at))
    return [
        ReviewRequest({f.number: f for f in page}, wording, wording.review(page, settings.llm_max_tokens), last_change)
        for page in _pages(facts, wording, check_tokens(settings))
    ]


def _pages(facts: list[Fact], wording: Wording, room: float) -> Iterator[list[Fact]]:
    while facts:
        sizes = accumulate(tokens(f"{wording.line(fact)}\n{fact.topic}") for fact in facts)
        count = max(sum(size <= room for size in sizes), 1)
        yield facts[:count]
        facts = facts[count:]


async def _review_one(group: Group, request: ReviewRequest, run: str, now: int) -> Outcome:
    began, meter = time.monotonic(), await in_thread(group.meter, "review", now)
    await in_thread(meter.require, request.most.at(group.settings.prices()))
    started = await in_thread(_open, group, request, run, now)
    meter.packet = started.name
    spent = partial(with_cost, started, meter, began)

    async def work() -> tuple[PacketRun, list[Change]]:
        findings, refusals = await _checked_findings(group, request, meter, now)
        return await in_thread(_commit, group, request, findings, refusals, spent())

    return await outcome_of(group, work(), spent)


def _open(group: Group, request: ReviewRequest, run: str, now: int) -> PacketRun:
    name, subject = folders.fresh_name(group, now), next(iter(request.facts.values())).subject
    details = Details(subject=subject, last_change=request.last_change, reviewed=len(request.facts))
    model = group.settings.llm_model
    started = PacketRun(name=name, run=run or name, origin="review", started_at=now, model=model, details=details)
    with group.store.writing() as transaction:
        transaction.save_packet(started)
    return started


async def _checked_findings(
    group: Group, request: ReviewRequest, meter: Meter, now: int
) -> tuple[Findings, list[Refusal]]:
    endpoint = Endpoint(group.settings, group.settings.llm_model, group.workspace.folder)
    findings = (await endpoint.ask(request.question, meter)).value
    guards, sections = await in_thread(_rehearse, group, request, findings, now)
    if not sections:
        return findings._replace(endings=[]), guards.refusals
    question = verdicts.question(CHECK_SYSTEM, Masked("".join(sections)), len(sections), request.question.max_tokens)
    given = (await endpoint.ask(question, meter)).value
    holding = [guards.passed[number - 1] for number, verdict in given.items() if not verdict.objection]
    refused = (
        refusal_of(ending, Refused("check", "复核没有通过")) for ending in guards.passed if ending not in holding
    )
    return findings._replace(endings=holding), [*guards.refusals, *refused]


def _rehearse(group: Group, request: ReviewRequest, findings: Findings, now: int) -> tuple[ReviewGuards, list[str]]:
    """Also returns a section for each ending that passed, as far as the second opinion has room."""
    with group.store.rehearsing() as transaction:
        guards = ReviewGuards(transaction, request.facts, request.wording.today, now, "")
        guards.apply(findings)
    sections = [request.wording.ending(number, ending, request.facts) for number, ending in enumerate(guards.passed, 1)]
    room = min(tokens(request.question.system + request.question.user) * 2, check_tokens(group.settings))
    return guards, sections[: sum(size <= room for size in accumulate(map(tokens, sections)))]


def _commit(
    group: Group, request: ReviewRequest, findings: Findings, refusals: list[Refusal], packet: PacketRun
) -> tuple[PacketRun, list[Change]]:
    with group.store.writing() as transaction:
        guards = ReviewGuards(transaction, request.facts, request.wording.today, packet.started_at, packet.name)
        guards.apply(findings)
        details = structs.replace(packet.details, refusals=[*refusals, *guards.refusals])
        applied = len({change.fact for change in transaction.written})
        done = structs.replace(packet, status="done", applied=applied, details=details)
        transaction.save_packet(done)
    return done, transaction.written
