"""Turn a card into a message segment, where a group wants images and the host can draw them."""

import logging

from nonebot.adapters.onebot.v11 import MessageSegment

from ..reports.contents import Card
from ..reports.drawing import draw_card
from ..reports.fonts import find_typeface
from ..reports.subscriptions import settings_of
from ..workspace import Group

log = logging.getLogger(__name__)


def image_of(group: Group, card: Card) -> MessageSegment | None:
    """None means that text is to be sent. It blocks."""
    if not settings_of(group).card:
        return None
    if not (typeface := find_typeface(group.settings.card_font)):
        log.warning("Group %s gets text instead of a card: set EVIDENCE_CARD_FONT to a Chinese font file.", group.id)
        return None
    return MessageSegment.image(draw_card(card, typeface))
