"""The long-term tier: profile facts and search results for one member and question, with no model call."""

from ..memory.facts import GROUP
from ..packet.render import FIELDS
from ..text import tokens
from .retrieval import MAX_QUERY_CHARACTERS, Hit, Retrieval

_PROFILE_SHARE = 0.3


def long_term(retrieval: Retrieval, member: str, question: str, budget: float) -> list[Hit]:
    """What matches the question, then the member's own profile and the group's, newest first."""
    budget -= tokens(FIELDS)
    standing = [fact for fact in retrieval.facts if fact.subject in (member, GROUP)]
    standing.sort(key=lambda fact: (fact.subject == GROUP, -fact.said_at))
    room = budget * (1 - _PROFILE_SHARE if standing else 1)
    hits = retrieval.search(question[:MAX_QUERY_CHARACTERS], room) if question.strip() else []
    spent = sum(tokens(retrieval.row(number, hit)) for number, hit in enumerate(hits, 1))
    limit = min(budget, spent + budget * (_PROFILE_SHARE if question.strip() else 1))
    shown = {hit.fact for hit in hits}
    for hit in (retrieval.of_fact(fact) for fact in standing if fact.number not in shown):
        spent += tokens(retrieval.row(len(hits) + 1, hit))
        if spent > limit:
            break
        hits.append(hit)
    return hits
