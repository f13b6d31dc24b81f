"""Share one request's fixed budget among the tiers."""

from collections.abc import Sequence
from typing import NamedTuple

from ..settings import Settings
from ..text import Masked, clip, tokens
from .conversation import Conversation, Turn

VERBATIM_TURNS = 4
_GIST_TOKENS = 40


class Shares(NamedTuple):
    instructions: int
    summary: int
    recent: int
    retrieved: int
    output: int

    @classmethod
    def of(cls, settings: Settings) -> "Shares":
        return cls(*(settings.ask_tokens * percent // 100 for percent in settings.ask_shares))


class Dialogue(NamedTuple):
    summary: Masked
    recent: Masked
    room: float
    """What is left for retrieved rows: their own share, and whatever the others did not use."""


def spoken(turns: Sequence[Turn]) -> Masked:
    return Masked("".join(f"问：{turn.question}\n答：{turn.answer}\n" for turn in turns))


def fit_dialogue(conversation: Conversation, question: str, instructions: float, shares: Shares) -> Dialogue:
    """The question counts among the recent turns. Turns that are neither recent nor summarised yet go in by their gist."""
    room = shares.instructions + shares.summary + shares.recent - instructions - tokens(question)
    summary = clip(conversation.summary, shares.summary) if room > shares.summary / 2 else ""
    room -= tokens(summary)
    older, recent = list(conversation.turns), list[Turn]()
    while older and len(recent) < VERBATIM_TURNS and (cost := tokens(spoken(older[-1:]))) <= room:
        room -= cost
        recent.insert(0, older.pop())
    gists = ""
    for turn in reversed(older):
        gist = spoken([Turn(Masked(clip(turn.question, _GIST_TOKENS)), Masked(clip(turn.answer, _GIST_TOKENS)))])
        if tokens(gist) > min(room, shares.summary - tokens(summary + gists)):
            break
        room -= tokens(gist)
        gists = gist + gists
    return Dialogue(Masked(f"{summary}\n{gists}".strip()), spoken(recent), room + shares.retrieved)
