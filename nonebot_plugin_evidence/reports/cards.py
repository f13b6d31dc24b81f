"""A card as an image, where a group wants images and the host can draw them."""

import logging

from ..workspace import Group
from .contents import Card
from .drawing import draw_card
from .fonts import find_typeface

log = logging.getLogger(__name__)


def image_of(group: Group, card: Card) -> bytes | None:
    """None means that text is to be sent. It blocks."""
    if not group.own_settings().card:
        return None
    if not (typeface := find_typeface(group.settings.card_font)):
        log.warning("Group %s gets text instead of a card: set EVIDENCE_CARD_FONT to a Chinese font file.", group.id)
        return None
    return draw_card(card, typeface)
