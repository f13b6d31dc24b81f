"""The jobs that a front may call as they are, and the results that it words."""

# ruff: noqa: F401

from ..ask.answers import Reply
from ..ask.summaries import summarise_file
from ..dream.review.run import preview_review, review
from ..dream.run import Preview, Report, dream, members_messages, packet_ceiling, packets_bound, preview
from ..ops import backup, doctor, restore, tracing
from ..recap.contents import FEW_MESSAGES
from ..recap.spans import asks_for_recap, span_asked, span_in
from ..recap.topic_packet import build_topic_packet
from ..recap.wording import label_of, recap_text
from ..upkeep import erasure
