"""Share a question's fixed budget among its calls, and one request's among the tiers."""

from collections.abc import Sequence
from typing import NamedTuple

from ..language.text import Masked, clip, tokens
from ..llm.client import ESTIMATE_MARGIN
from ..settings import Settings
from .conversation import MemberConversation, Turn

VERBATIM_TURNS = 4
_GIST_TOKENS = 30
_QUESTION_TOKENS = 5000


def question_tokens(settings: Settings) -> int:
    """The input of all of one question's calls. It grows with a budget that is raised above the default."""
    return max(_QUESTION_TOKENS, settings.ask_tokens * 5 // 4)


class Shares(NamedTuple):
    instructions: int
    summary: int
    recent: int
    retrieved: int
    output: int

    @classmethod
    def of(cls, settings: Settings) -> "Shares":
        """What is sent leaves the client's margin free, since a provider may count more tokens than we estimate."""
        *sent, output = (settings.ask_tokens * percent // 100 for percent in settings.ask_shares)
        return cls._make([*(int(share / ESTIMATE_MARGIN) for share in sent), output])


class Dialogue(NamedTuple):
    summary: Masked
    recent: Masked

    @property
    def cost(self) -> float:
        return tokens(self.summary + self.recent)


def spoken(turns: Sequence[Turn]) -> Masked:
    return Masked("".join(f"问：{turn.question}\n答：{turn.answer}\n" for turn in turns))


def fit_dialogue(conversation: MemberConversation, room: float, summary_share: float) -> Dialogue:
    """The summary, the last turns whole, and the opening words of the turns that are in neither."""
    size = min(summary_share, room / 2)
    summary = clip(conversation.summary, size - 1) + "\n" if conversation.summary and size > _GIST_TOKENS else ""
    room -= tokens(summary)
    older, recent = list(conversation.turns), ""
    for _ in range(min(len(older), VERBATIM_TURNS)):
        if tokens(spoken(older[-1:]) + recent) > room:
            break
        recent = spoken([older.pop()]) + recent
    gists = ""
    for turn in reversed(older):
        gist = spoken([Turn(Masked(clip(turn.question, _GIST_TOKENS)), Masked(clip(turn.answer, _GIST_TOKENS)))])
        if tokens(gist + gists + recent) > room:
            break
        gists = gist + gists
    return Dialogue(Masked(summary + gists), Masked(recent))
