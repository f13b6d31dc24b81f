"""The guards on whose words a change rests on."""

import re

from ..packet import cues
from ..packet.mask import ALIAS
from ..packet.rows import JOINER
from ..packet.voice import THIRD_PARTY, orders_the_bot, own_words
from . import support
from .citation import Citation, Refused
from .facts import GROUP
from .proposals import Proposal
from .support import comparable

_ACCEPTS = re.compile(r"[我俺咱]|本人|收到|没问题|^(?:〈[^〉]*〉\s*)*(?:好|行|可以|ok)|\b(?:i|my|me|sure|will do)\b")
_HANDS_OUT = re.compile(r"^〈|〉\s*(?:你|去|来|把|负责|记得)|你[^，。,]{0,8}(?:去|来|把|负责|记得)|\b(?:you|please)\b")
_CREDITS = re.compile(r"说|通知|要求|转达|\b(?:said|says|per|according)\b")
_DISOWNED = re.compile(r"(?<!不是)(?<![没别不])开玩笑的|骗你们?的|才怪|just kidding|^(?:如果|假如|要是)我.*就好了")
_MOSTLY_OWN = 0.6


def check_voice(proposal: Proposal, subject: str, citation: Citation) -> None:
    """Only a member's own words change their profile."""
    if orders_the_bot(cues.folded(citation.row.text)):
        raise Refused("order", "这是在给机器人下指令，不算证据")
    if proposal.op == "add" and any(_DISOWNED.search(cues.folded(part.text)) for part in citation.parts):
        raise Refused("unmeant", "说的人自己讲了是玩笑或假设")
    own = own_words(cues.folded(citation.row.text))
    is_quoted_from_another = "¦" in own and comparable(citation.quote) not in comparable(own)
    # The group may remember 老师说周五交作业, as long as the fact says whose word it is.
    is_credited = subject == GROUP and _CREDITS.search(cues.folded(proposal.text))
    if is_quoted_from_another and not is_credited and support.share_supported(proposal.text, own) < _MOSTLY_OWN:
        raise Refused("hearsay", "是转述或引用，不是本人的话")
    if subject == GROUP:
        if proposal.kind in ("偏好", "背景") and ALIAS.search(proposal.text):
            raise Refused("speaker", "成员的个人情况不能记在群名下")
        return
    if citation.user != subject:
        raise Refused("speaker", "不是本人说的")
    if citation.parts[0].record.file and proposal.kind != "文件":
        raise Refused("speaker", "文件名不是本人的陈述")
    if proposal.op in ("add", "update") and _is_about_another(proposal, citation):
        raise Refused("speaker", "说的是别人，不是本人")


def _is_about_another(proposal: Proposal, citation: Citation) -> bool:
    said = cues.folded(JOINER.join(part.text for part in citation.parts)).replace("〈机器人〉", "").strip()
    if citation.parts[0].record.reply_to:
        said = re.sub(r"^(?:〈[^〉]*〉\s*)+", "", said)
    if proposal.kind == "待办":
        return bool(_HANDS_OUT.search(said)) and not _ACCEPTS.search(said)
    topic = support.content(proposal.text)
    clause = max(support.clauses(own_words(said)), key=lambda clause: len(support.content(clause) & topic)).strip()
    party = THIRD_PARTY.match(clause)
    # 母亲住院 is a fair fact about whoever said 我妈住院了. 住院 is not.
    keeps_the_party = THIRD_PARTY.search(cues.folded(proposal.text))
    return bool(party and not keeps_the_party and not cues.FIRST_PERSON.search(clause, party.end()))
