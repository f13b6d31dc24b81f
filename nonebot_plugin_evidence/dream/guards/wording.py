"""The guards on what a change says, and the text and date that are stored."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from ...journal.readings import words_in
from ...language import cues, overlap
from ...language.dates.hours import hours_in
from ...language.dates.moments import Due, deadline, due_on, names_unknown_day, part_of_day, said_due
from ...language.dates.reader import Dated, dates_in
from ...language.dates.repeats import is_routine, without_pinned_day
from ...language.dates.writing import ANNOTATION, pin
from ...language.kinds import DATED_KINDS, FactKind
from ...language.masking import ALIAS, PLACEHOLDER, Masker, one_line
from ...language.numbers import days_in, has_unsupported_number
from ...language.subjects import Forbidden
from ...language.text import stamp, tokens
from ...language.voice import orders_the_bot
from ...memory.facts import MAX_FACT_TOKENS, Fact
from ..proposals import Proposal
from .citation import Citation, Refused, source_note, without_source

# 过敏忌口, 工作/学业, CI 流程. No digits, links or stand-ins, so that a heading can carry no claim and name nobody.
_TOPIC = re.compile(r"[^\W\d_](?:[^\W\d_]|[ /、+]){0,11}")
_LONGEST = timedelta(20 * 366)


def checked_text(proposal: Proposal, citation: Citation, old: Fact | None, masker: Masker) -> str:
    """The text to store: in the original words, with absolute dates. `old` is the fact being updated."""
    text, old_text = without_source(one_line(proposal.text)), masker.mask(old.text) if old else ""
    if not overlap.comparable(text) or tokens(text) > MAX_FACT_TOKENS:
        raise Refused("text", "内容为空或者太长")
    if orders_the_bot(cues.folded(text)):
        raise Refused("order", "内容是一条指令")
    source = f"{citation.source}\n{old_text}"
    members = {masker.alias(row.user) for row in citation.rows} | _aliases_in(source)
    if not _aliases_in(text) <= members:
        raise Refused("member", "提到的成员不在所引的行里")
    if overlap.unsupported_link(text, source):
        raise Refused("link", "有链接不在所引的行里")
    _check_numbers(text, source, proposal, citation, days_in(old_text, citation.day))
    return stored_text(proposal, citation, old, masker)


def stored_text(proposal: Proposal, citation: Citation, old: Fact | None, masker: Masker) -> str:
    text = _own_words(proposal)
    text = pin(text, citation.day, proposal.kind, _readings(proposal, citation, old)) + source_note(text, citation)
    said = [*(words_in(part.record) for row in citation.rows for part in row.parts), old.text if old else ""]
    # Whoever a group's to-do begins with is the member who is to do it, however the chat spelt them.
    doer = ALIAS.match(text) if proposal.kind == FactKind.TODO and proposal.is_for_group else None
    if doer:
        return masker.restore(doer[0]) + masker.restore(text[doer.end() :], said)
    return masker.restore(text, said)


def _own_words(proposal: Proposal) -> str:
    return without_pinned_day(without_source(one_line(proposal.text)))


def _readings(proposal: Proposal, citation: Citation, old: Fact | None) -> dict[str, Dated]:
    """What the text's date words mean. A bare weekday is the due day if it can be, and otherwise no day in a decision."""
    readings, text = citation.readings(), _own_words(proposal)
    due = checked_due(proposal, citation, old).day
    # 周五晚上1点 is due on the Saturday, so the day as given comes first.
    days = [*_given_days(proposal, citation), date.fromisoformat(due)] if due else []
    dates = dates_in(text, citation.day, "future")
    for dated in dates:
        word = text[dated.start : dated.end]
        meant = readings.get(word, dated)
        if not (dated.is_weekday and meant.is_weekday):
            continue
        day = next((day for day in days if _can_be(dated, day)), None)
        # In 周一到周五 and 1月8日（周五）, the weekday is not the place for the date.
        if day and not (dated.is_doubtful and len(dates) > 1):
            readings[word] = meant._replace(day=day, form="loose", is_doubtful=False, is_unmarked=False)
        elif proposal.kind == FactKind.DECISION and not meant.is_past and not ANNOTATION.match(text, dated.end):
            readings[word] = meant._replace(is_doubtful=True)
    return readings


def _can_be(weekday: Dated, day: date) -> bool:
    return day.weekday() in {end.weekday() for end in weekday.span}


def _given_days(proposal: Proposal, citation: Citation) -> set[date]:
    return {dated.day for dated in dates_in(proposal.due, citation.day)} & citation.days()


def _aliases_in(text: str) -> set[str]:
    return {found[1] or found[2] for found in ALIAS.finditer(text)}


def _check_numbers(text: str, source: str, proposal: Proposal, citation: Citation, old_days: set[date]) -> None:
    if any(placeholder[0] not in source for placeholder in PLACEHOLDER.finditer(text)):
        raise Refused("number", "有号码不在所引的行里")
    clocks = (stamp(row.parts[0].record.time, citation.zone, "%H:%M") for row in citation.rows)
    source = " ".join([source, *(clock for clock in clocks if clock in text)])
    days = citation.days() | old_days
    # A fact may say when it was reported. In a to-do, that day would read as its deadline.
    if not (proposal.kind == FactKind.TODO and days):
        days.add(citation.day)
    if has_unsupported_number(text, source, citation.day, days):
        raise Refused("number", "有数字或日期不在所引的行里")


def checked_due(proposal: Proposal, citation: Citation, old: Fact | None) -> Due:
    """A date that the rows do not give is ignored. A to-do whose words name one day gets it, as does a timed event.

    A decision ends on its day, so code never takes that day from a bare weekday: the proposal has to give it.
    """
    if proposal.kind not in DATED_KINDS:
        return Due()
    said, is_event = datetime.fromtimestamp(citation.said_at, citation.zone), proposal.kind != FactKind.TODO
    words, quote = (ANNOTATION.sub("", text) for text in (" ".join(p.text for p in citation.parts), citation.quote))
    kept, stated = (
        Due(old.due, old.due_time) if old else Due(),
        said_due(words, said, is_event=is_event, is_to_do=not is_event),
    )
    dates = dates_in(words, citation.day)
    text = _own_words(proposal)
    if _all_repeat(dates_in(quote, citation.day) or dates) or is_routine(ANNOTATION.sub("", text), citation.day):
        return Due()
    named = [dated.day for dated in dates]
    if given := _given_days(proposal, citation):
        day = min(given)
    elif not stated.day and names_unknown_day(words):
        return Due()
    elif not named and not kept.day and proposal.due == str(citation.day) and hours_in(words):
        day = citation.day  # Only a model can tell that 大扫除下午3点开始 names no other day, as 校庆晚上7点 does.
    elif kept.day and (proposal.due == kept.day or not named):
        day = date.fromisoformat(kept.day)
    elif is_event and _rests_on_a_weekday(text, dates, citation.day):
        # The old day holds unless the weekday is another.
        weekdays = [dated for dated in dates_in(text, citation.day) or dates if dated.is_weekday]
        if not kept.day or not all(_can_be(dated, date.fromisoformat(kept.day)) for dated in weekdays):
            return Due()
        day = date.fromisoformat(kept.day)
    elif stated.day and (stated.time or kept.day or not is_event):
        if not (day_said := deadline(words, citation.day, is_to_do=not is_event)):
            return stated
        day = day_said
    else:
        return kept
    # A message that names the day twice is about two things. An answer takes its time from what it answers.
    sources = [quote] if named.count(day) > 1 and dates_in(quote, citation.day) else [words]
    sources += [ANNOTATION.sub("", row.text) for row in citation.rows if row is not citation.row and not named]
    for source in sources:
        if (due := due_on(day, source, said, f"{proposal.text}，{quote}", None if named else kept)).time:
            return due
    is_moved = hours_in(words) or (part_of_day(words) and str(day) != kept.day)
    return Due(day.isoformat(), "" if is_moved else kept.time)


def _rests_on_a_weekday(text: str, said: list[Dated], today: date) -> bool:
    """Whether only a bare weekday dates it. Without a model, the text is the row itself and has the day in brackets."""
    if ANNOTATION.search(text) or any(not (d.is_weekday or d.is_period) for d in dates_in(text, today)):
        return False
    # Neither a period nor the 周五 of 1月8日（周五） is the day.
    days = [dated for dated in said if not dated.is_period and (dated.is_unmarked or not dated.is_doubtful)] or said
    return bool(days) and days[-1].is_weekday


def _all_repeat(dates: list[Dated]) -> bool:
    """每周五交周报 has no one date, though a model may give the next."""
    days = [dated for dated in dates if not dated.is_period]
    return bool(days) and all(dated.repeats for dated in days)


def checked_topic(topic: str, never: Forbidden) -> str:
    topic = one_line(topic)
    return topic if _TOPIC.fullmatch(topic) and not ALIAS.search(topic) and not never.named_in(topic) else ""


def checked_until(until: str, text: str, said: date) -> str:
    """Not before the words were said, which is a wrong year. Nor the very next Friday of something weekly."""
    with suppress(ValueError):
        day = date.fromisoformat(until[:10])
        soonest = timedelta(8 if any(dated.repeats for dated in dates_in(text, said)) else 0)
        if soonest <= day - said <= _LONGEST:
            return day.isoformat()
    return ""
