"""A report on a task for several people is about the speaker's own share of it."""

import re

from ...language import cues
from ...memory.facts import Fact
from ...memory.ticks import is_for, is_shared
from .citation import Citation, Refused

# 作业都收齐了 and 大家交完了, but not 作业交了 or 我都交了.
_OF_ALL = re.compile(r"大家|所有|各位|[都全齐]|收完|结束|截止|\b(?:all|every\w+)\b")
_OF_ONESELF = re.compile(r"[我俺](?![们都]?收|们)|本人|\b(?:i|my|mine)\b")


def is_own_share(task: Fact, citation: Citation) -> bool:
    """False if the words close it for all, which only an admin's or its author's can."""
    if not is_shared(task):
        return False
    may_close = citation.parts[0].record.by_admin or citation.user == task.author
    if not is_for(task, citation.user):
        if not may_close:
            raise Refused("admin", "这是别人的任务，只有布置的人或管理员能结束")
        return False
    said = cues.folded(" ".join(part.text for part in citation.parts))
    return not (may_close and _OF_ALL.search(said) and not _OF_ONESELF.search(said))
