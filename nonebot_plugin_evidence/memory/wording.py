"""The guards on what a change says, and the text and date that are stored."""

import re

from ..packet import cues
from ..packet.dates import ANNOTATION, dates_in, deadline, pin
from ..packet.mask import Masker
from ..packet.rows import DATED_KINDS
from ..packet.voice import orders_the_bot
from ..text import stamp, tokens
from . import support
from .citation import MAX_FACT_TOKENS, Citation, Refused
from .facts import Fact
from .numbers import days_in, has_unsupported_number
from .proposals import Proposal

_ENDS_SOMETHING = re.compile(r"[好完掉成过到定]了|不|没|算了|\b(?:not|no|done|ok)\b|n't")


def checked_text(proposal: Proposal, citation: Citation, old_text: str, masker: Masker) -> str:
    """The text to store, still masked, with absolute dates. `old_text` is the fact being updated."""
    text: str = masker.remask(proposal.text)
    if not support.comparable(text) or tokens(text) > MAX_FACT_TOKENS:
        raise Refused("text", "内容为空或者太长")
    if orders_the_bot(cues.folded(text)):
        raise Refused("order", "内容是一条指令")
    source = f"{citation.source}\n{old_text}"
    speakers = {masker.alias(row.user) for row in citation.rows}
    for reference in re.findall("〈[^〉]*〉|用户·[A-Z]+", text):
        if reference[1:-1] not in speakers and reference not in source:
            raise Refused("member", "提到的成员不在所引的行里")
    if support.unsupported_link(text, source):
        raise Refused("link", "有链接不在所引的行里")
    text = support.without_additions(text, source)
    if not text or not support.is_borne_out(text, citation.source, old_text):
        raise Refused("support", "内容和所引的话对不上")
    if support.flips_meaning(text, citation.row.text):
        raise Refused("support", "内容和原话的意思相反")
    clocks = (stamp(row.parts[0].record.time, citation.zone, "%H:%M") for row in citation.rows)
    source = " ".join([source, *(clock for clock in clocks if clock in text)])
    # A fact may say when it was reported. In a to-do, that day would read as its deadline.
    days = citation.days() | days_in(old_text, citation.day)
    source += f" {citation.day}" if citation.day.isoformat() in text and not (proposal.kind == "待办" and days) else ""
    if has_unsupported_number(text, source, citation.day, days):
        raise Refused("number", "有数字或日期不在所引的行里")
    return pin(text, citation.day, proposal.kind, citation.readings())


def check_concerns(proposal: Proposal, citation: Citation, old: Fact, old_text: str) -> None:
    """A row changes a fact only if it speaks of the same thing, or says that something has ended."""
    said = cues.folded(citation.source)
    same_topic = bool(support.content(old_text) & support.content(said))
    if proposal.op == "confirm":
        is_fair = bool(support.share_supported(old_text, said)) and not support.flips_meaning(
            old_text, citation.row.text
        )
    elif proposal.op == "update":
        is_fair = same_topic or proposal.kind == old.kind
    elif proposal.op == "close" and re.search(r"还没|尚未|not yet", said) and not cues.RESOLVED.search(said):
        is_fair = False
    else:
        is_fair = same_topic or any(cue.search(said) for cue in (cues.RESOLVED, cues.CHANGE, _ENDS_SOMETHING))
    if not is_fair:
        raise Refused("support", "所引的话说的不是这一条")


def checked_due(proposal: Proposal, citation: Citation, old: Fact | None) -> str:
    """A date that the rows do not give is ignored. A to-do whose words name one day gets it."""
    if proposal.kind not in DATED_KINDS:
        return ""
    if given := {dated.day for dated in dates_in(proposal.due, citation.day)} & citation.days():
        return min(given).isoformat()
    if old and proposal.due == old.due:
        return old.due
    words = ANNOTATION.sub("", " ".join(part.text for part in citation.parts))
    if proposal.kind == "待办" and (day := deadline(words, citation.day)):
        return day.isoformat()
    return old.due if old else ""
