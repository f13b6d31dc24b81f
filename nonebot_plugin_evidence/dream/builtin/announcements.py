"""What an admin posted, line by line: an announcement's rules and deadlines, and the deadlines in a picture or forward."""

import re
from collections.abc import Iterator
from datetime import date, datetime

from ...journal.readings import medium_of, words_in
from ...language import cues
from ...language.dates.moments import deadline
from ...language.dates.reader import dates_in
from ...language.dates.writing import annotate
from ...language.kinds import FactKind
from ...language.masking import Masker
from ...language.overlap import comparable
from ...language.text import tokens
from ...memory.facts import MAX_FACT_TOKENS
from ...packet.rows import PacketRow, Part
from ..proposals import Proposal
from .statements import CREDENTIAL

_SHORTEST = 4
_NUMBER = r"(?:[(（]?(?:\d{1,2}|[一二三四五六七八九十]{1,2})(?:[、)）]|[.．](?!\d))|[①-⑳•·●])"  # 1. 二、 (3) ④
_BREAK = re.compile(rf"[\n。！!；]|; |(?<=[\s:：])(?={_NUMBER})")
_LEAD = re.compile(rf"^(?:\[\w{{3,4}}\]|@全体成员|{_NUMBER}|[\s*-])+")
# 禁止发广告, 进群请改群名片, 每周三晚上例会
_RULE = re.compile(
    r"禁[止言发]|严禁|不[准许得要能可]|不允许|[请切]勿|必须|务必|[需须]|一律|统一|只[能准许限发]|仅[限供]|最多|至少|违者|移出|踢"
    r"|请(?![问大各]|查收|知悉)|请(?:大家|各位)(?!.{0,4}(?:知悉|周知|查收|遵守|注意$))|每[人周月天晚]|[改定][到在为]|^[^:：]{2,8}[:：].{2}"
    r"|\b(?:no|must|never|only|please|do not|don't|every)\b"
)
# 群规如下, 请遵守以下几点：, 欢迎加入本群, 第一章 总则, 入群须知
_NO_RULE = re.compile(
    r"如下|以下|下列|[:：]$|^欢迎[^，,]*$|^(?:谢谢|感谢)|^第.{1,3}[章节]|^\w*(?:须知|通知|公告|[群规][规定则]|事项)$"
)
_DEADLINE = re.compile(r"[\d日号点午晚一二三四五六天）)]\s?[之以]?前|截止|截至|最[晚迟]|不[得能]?晚于|请于|务必")
_STARTS = re.compile(r"[日号天一二三四五六\d](?:起|开始)")  # 3月1日起禁止… is a rule, not a deadline.


def announced(row: PacketRow, part: Part, masker: Masker, now: datetime) -> Iterator[Proposal]:
    posted = datetime.fromtimestamp(part.record.time, now.tzinfo).date()
    shown = comparable(part.text)
    for piece in _BREAK.split(words_in(part.record)):
        line = masker.mask(_LEAD.sub("", piece).strip())
        is_whole = len(comparable(line)) >= _SHORTEST and tokens(line) <= MAX_FACT_TOKENS and comparable(line) in shown
        if not is_whole or CREDENTIAL.search(line) or line.endswith(("?", "？")) or _NO_RULE.search(line):
            continue
        due = None if _STARTS.search(line) else deadline(line, posted)
        if medium_of(part.record) != "announcement":
            # It may be anyone's chat, and its date may be a signature.
            if not due or not _DEADLINE.search(line) or re.search("我(?![校院系司])", line):
                continue
        is_rule = _RULE.search(cues.folded(line)) or re.match(rf"(?:\[群公告\])?\s*{_NUMBER}", piece)
        if due >= now.date() if due else is_rule and not _is_over(line, posted, now.date()):
            text = annotate(line, posted)
            fields = {
                "op": "add",
                "subject": "群",
                "kind": FactKind.TODO if due else FactKind.DECISION,
                "lines": [row.number],
            }
            yield Proposal.model_validate({**fields, "text": text, "quote": text, "due": str(due or "")})


def _is_over(line: str, posted: date, today: date) -> bool:
    """A line about certain days, all of which have passed."""
    days = [dated.day for dated in dates_in(line, posted)]
    return bool(days) and max(days) < today and not (_STARTS.search(line) or re.search("每|以后|今后", line))
