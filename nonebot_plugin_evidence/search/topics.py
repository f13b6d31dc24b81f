"""Find an exchange by its summary in the topic index, which may name what its own lines never do."""

from collections.abc import Callable
from heapq import nlargest

from ..memory.workspace import Group
from .exchanges import REACH
from .messages import IndexedMessage, Messages
from .ranking import Ranking, ScoredTurn
from .topic_index import newest_topics
from .words import kept_key_of

TOPICS_SEARCHED = 500
_BEST_TOPICS, _LINES = 2, 6
_SECOND_HAND = 0.7


def with_topics(
    group: Group,
    ranking: Ranking,
    messages: Messages,
    turns: list[ScoredTurn],
    is_visible: Callable[[IndexedMessage], bool],
) -> list[ScoredTurn]:
    """Raise or add the lines that the best matching topics cite. A summary is no evidence, and is never shown."""
    wanted = ranking.wanted
    if not wanted.has_topic or not (topics := newest_topics(group, TOPICS_SEARCHED)):
        return turns
    matches = ranking.matcher.scores([kept_key_of(f"{topic.title} {topic.text}") for topic in topics])
    by_record = {turn.said.id: turn for turn in turns}
    position = max((turn.position for turn in turns), default=0)
    for match, topic in nlargest(_BEST_TOPICS, zip(matches, topics, strict=True), key=lambda pair: pair[0]):
        position += REACH  # So that the new lines form an exchange of their own.
        for said in filter(is_visible, messages.with_ids(topic.records[:_LINES]) if match else ()):
            is_theirs = said.user in wanted.users
            score = ranking.adjusted(_SECOND_HAND * match, is_theirs, said.time)
            position += 1
            turn = by_record.get(said.id, ScoredTurn(0, said, position))
            if score > turn.score and (is_theirs or not wanted.only_users):
                by_record[said.id] = turn._replace(score=score)
    return list(by_record.values())
