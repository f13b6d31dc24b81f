"""Turn what a person types in chat into an edit: whose fact it is, what it rests on, and what a correction changes."""

import re

from ..dream.guards.citation import SOURCES
from ..errors import InputError
from ..journal.audience import ANYONE
from ..journal.readings import LABELS, is_quoted, medium_of, words_in
from ..journal.records import Record
from ..language import cues
from ..language.dates.tokens import tokens_in
from ..language.dates.writing import pin, with_new_time
from ..language.kinds import DATED_KINDS
from ..language.remembering import is_about_another, is_about_group, is_about_speaker
from ..language.voice import orders_the_bot
from ..memory.facts import GROUP, Fact
from ..memory.workspace import PRIVATE, Group
from . import edits
from .edits import Person

_PLACEHOLDERS = re.compile(r"\[(?:图片|表情|语音|视频|文件|动画表情|转发|合并转发)[^\]]{0,40}\]|@全体成员")


def note(
    group: Group, person: Person, subject: str, written: str, now: int, record: str, replied: Record | None
) -> edits.Draft:
    """Without a `subject` it is the person's own, unless an admin's words show otherwise."""
    kind, words = edits.split_kind(written)
    if replied and (replied.kind == "self" or replied.command):
        replied = None
    if replied and not ANYONE.sees(replied, group.journal.marks()):
        raise InputError("The message was taken back.", "那条消息已经撤回或设为私密，不能记")
    subject = subject or _likely_subject(group, person, words, replied)
    objection = _objection(person, subject, replied) if replied else None
    if objection and not words.strip():
        raise objection
    basis = None if objection else replied
    if basis:
        if not words.strip():
            said = _PLACEHOLDERS.sub("", words_in(basis).removeprefix(LABELS.get(medium_of(basis), ""))).strip()
            kind = kind or edits.likely_kind(subject, said)
            words = pin(said, group.workspace.today(basis.time), kind)
        written = f"{kind or ''} {words}{SOURCES.get(medium_of(basis), '') if words else ''}"
    return edits.draft_fact(group, person, subject, written, now, record, basis)


def subject_of_words(group: Group, person: Person, words: str) -> str:
    """记住… names no profile, so it must not slip a claim about somebody else into the speaker's. Empty leaves it to `note`."""
    if orders_the_bot(cues.folded(words)):
        raise InputError("It is an order.", "这是指令，不是要记的事，所以没有记")
    members = group.journal.roster().members
    names = (name for user, member in members.items() if user != person.id for name in member.names)
    is_rule = person.is_admin and is_about_group(words)
    if is_rule or not is_about_another(
        words, names, with_strangers=not (person.is_talking and group.settings.llm_model)
    ):
        return ""
    if person.is_overheard and person.is_admin:
        return GROUP
    # A note that only its writer reads, or the group's business: 白鹭下周三请假.
    if person.is_talking and (person.is_alone or tokens_in(words, with_repeats=True)):
        return person.id
    raise InputError(
        "It is about somebody else.", "这像是别人的事，没有记，请本人或管理员来说。说你自己的话，请用「我」开头"
    )


def amend(group: Group, person: Person, old: Fact, written: str, now: int, record: str) -> Fact:
    """`written` is the new text, which may start with a kind. A kind, a day or an hour alone leaves the rest as it is."""
    kind, words = edits.split_kind(written)
    if not words.strip():
        words = old.text
    elif (kind or old.kind) in DATED_KINDS:
        words = with_new_time(old.text, words, group.workspace.today(now))
    return edits.correct(group, person, old.number, words, now, record, kind)


def _likely_subject(group: Group, person: Person, words: str, replied: Record | None) -> str:
    if not person.is_admin or group.id.startswith(PRIVATE) or is_about_speaker(words):
        return person.id
    if not replied:
        return GROUP if is_about_group(words) else person.id
    is_personal = not is_quoted(replied) and is_about_speaker(replied.text) and not is_about_group(words)
    return replied.user if is_personal else GROUP


def _objection(person: Person, subject: str, replied: Record) -> InputError | None:
    """Why the message cannot be the evidence of that subject's fact."""
    if is_quoted(replied) and subject != GROUP:
        return InputError("Quoted material.", "图片、分享和转发里的文字只能由管理员记给本群")
    if replied.user != person.id and not person.is_admin:
        return InputError("The message is someone else's.", "别人说的话只有本人或管理员能记")
    return None
