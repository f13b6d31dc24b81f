"""Mark the items of a recap that no longer hold."""

import re
from collections.abc import Sequence

from msgspec import structs

from ...journal.audience import ANYONE
from ...journal.records import Record
from ...journal.window import said_order
from ...language import cues
from ...language.markup import mention
from ...language.notices import CHANGE_OF_PLAN
from ...language.repeating import GRAMMAR
from ...language.text import clip, letters, terms
from ...memory.workspace import Group
from ...search.outdated import outdated
from ...search.topic_index import Topic
from .conversations import wording
from .summaries import words_of

# 聚餐改到周日; 我去不了了; 算了
_TAKES_BACK = re.compile(rf"(?![-→]){CHANGE_OF_PLAN.pattern}|不了\w{{0,4}}了|不\w{{0,2}}了\b|算了|作废|收回")
_PLAN = re.compile(rf"{cues.WHEN}|(?<!\w)我")
_BARE_LETTERS, _AFTERTHOUGHT_SECONDS, _QUOTE_TOKENS = 8, 600, 30


def with_changes(group: Group, topics: Sequence[Topic], talk: Sequence[Record]) -> list[Topic]:
    """The memory knows what a run has read. Of later `talk`, code can only point to a line that may take one back."""
    cited = {record for topic in topics for record in topic.records}
    known = outdated(group, cited, ANYONE.through_a_model().searching())
    by_id = {record.id: record for record in talk if record.id in cited}
    speakers = {record.user for record in by_id.values()}
    words = ((record, wording(record.text)) for record in reversed(talk) if record.user in speakers or record.by_admin)
    turns = [record for record, text in words if _TAKES_BACK.search(text) and not cues.QUESTION.search(text)]

    def change_of(topic: Topic) -> str:
        said = [by_id[record] for record in topic.records if record in by_id]
        # A summary already tells what changed within its own lines.
        said = list({record.user: record for record in said}.values()) if topic.title else said
        if note := next((known[record.id] for record in said if record.id in known), ""):
            return note
        later = next((turn for turn in turns if any(_takes_back(turn, one, topic) for one in said)), None)
        if not later or (topic.title and later.id in topic.records):
            return ""
        quote = f"{mention(later.user)}说：{clip(words_of([later]), _QUOTE_TOKENS)}"
        return "（先说的那句后来可能有变）" if later.id in topic.records else f"（后来可能有变，{quote}）"

    return [structs.replace(topic, change=change_of(topic)) for topic in topics]


def _takes_back(later: Record, said: Record, topic: Topic) -> bool:
    """Its speaker may, or for a notice any admin: in a reply, a bare afterthought, or words that share more than a day."""
    if said_order(later) <= said_order(said) or not (later.user == said.user or (later.by_admin and topic.is_notice)):
        return False
    plan = wording(said.text)
    first, second = (terms(re.sub(cues.WHEN, " ", text)) for text in (plan, wording(later.text)))
    shared = (term for term in first & second if not (term.isascii() or GRAMMAR.search(term)))
    is_bare = len(letters(later.text)) <= _BARE_LETTERS and later.time - said.time <= _AFTERTHOUGHT_SECONDS
    is_tied = later.reply_to == said.message_id if later.reply_to else is_bare and later.user == said.user
    return (is_tied or any(shared)) and (topic.is_notice or bool(_PLAN.search(plan) and not cues.QUESTION.search(plan)))
