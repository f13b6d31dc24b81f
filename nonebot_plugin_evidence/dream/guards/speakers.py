"""The guards on whose words a change rests on."""

from ...language import cues
from ...language.kinds import FactKind
from ...language.masking import ALIAS
from ...language.voice import orders_the_bot
from ...memory.facts import GROUP
from ..proposals import Proposal
from .citation import Citation, Refused
from .quotations import quotation_behind


def check_voice(proposal: Proposal, subject: str, citation: Citation) -> None:
    """Only a member's own messages change their profile."""
    # Text that instructs the first model would instruct the second too.
    if orders_the_bot(cues.folded(citation.row.text)):
        raise Refused("order", "这是在给机器人下指令，不算证据")
    if subject == GROUP:
        if proposal.kind in (FactKind.PREFERENCE, FactKind.BACKGROUND) and ALIAS.search(proposal.text):
            raise Refused("speaker", "成员的个人情况不能记在群名下")
    elif citation.user != subject:
        raise Refused("speaker", "不是本人说的")
    elif citation.parts[0].record.file and proposal.kind != FactKind.FILE:
        raise Refused("speaker", "文件名不是本人的陈述")
    elif quotation_behind(proposal.text, citation):
        raise Refused("speaker", "分享、图片、转发和公告里的文字不是本人的陈述")
