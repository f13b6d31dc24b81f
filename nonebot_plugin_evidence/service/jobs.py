"""The jobs that a front may call as they are, and the results that it words."""

from ..ask.answers import Reply
from ..ask.summaries import summarise_file
from ..dream.run import Preview, Report, dream, packet_ceiling, preview
from ..ops import backup, doctor, restore, tracing
from ..upkeep import erasure

__all__ = [
    "Preview",
    "Reply",
    "Report",
    "backup",
    "doctor",
    "dream",
    "erasure",
    "packet_ceiling",
    "preview",
    "restore",
    "summarise_file",
    "tracing",
]
