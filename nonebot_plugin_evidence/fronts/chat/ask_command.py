"""`/ask`, and any plain talk that is a question."""

import re
from contextlib import suppress

from ...answers.inquiry import NO_EVIDENCE, Reply
from ...answers.recap.spans import asks_for_recap, span_asked
from ...errors import InputError
from ...language.cues import folded
from ...language.text import terms
from ...memory.facts import Evidence, quote_of
from ...memory.view import spoken_moment
from ...search.hits import Hit
from ...search.retrieval import Retrieval
from ...system.threads import in_thread
from . import listings
from .arguments import Arguments, text
from .choosing import NoMatch, with_numbers
from .memory_agenda import who
from .parsing import ANSWER_HEADING
from .recap_command import recap_of
from .request import Request
from .table import ACTIONS, Action, Call

# 学期计划谁还没交, 还有哪些人没填问卷. Only the ticks know that, and no search would.
_WHO_HAS_NOT = re.compile(
    r"(?:请问)?(.{0,40}?)[，, ]?还?有?(?:谁|哪些人|哪几[个位]人?|多少人|几个?人)还?没有?(?:提?交|缴|做完?|完成|填写?|写完?|报名|打卡)(.{0,40}?)[啊呀呢的]?\W*"
)


@Action("ask", "", "按群里说过的回答", text("问题"), advice=None)
async def ask(request: Request, given: Arguments) -> str:
    question = given.text
    if question.lower() in ("", "help", "帮助"):
        raise InputError("No question.", "想问什么？比如：§ask 例会是周几")
    if await in_thread(asks_for_recap, question, request.local):
        return await recap_of(request, span_asked(question, request.local))
    if found := _WHO_HAS_NOT.fullmatch(folded(question)):
        with suppress(NoMatch):
            call = await with_numbers(request, Call(ACTIONS["memory who"], Arguments(which=" ".join(found.groups()))))
            return await who(request, call.given)
    about, trouble = await request.replied_words()
    asking = request.service.ask(
        request.group, request.person, question, request.now, request.record_id, about, given.plan
    )
    async with asking as reply:
        request.recent.shown, request.recent.sources = (), [hit.record for hit in reply.cited if hit.record]
        answer, confided = await in_thread(lambda: (_worded(reply), _confided(request, given)))
        if reply.text == NO_EVIDENCE and confided:
            answer = ANSWER_HEADING
        elif reply.text == NO_EVIDENCE and request.person.is_talking and not reply.retrieval.unsearched:
            answer += "：我这里没找到。可以换个说法再问，或者问问群友，有了答案跟我说「记一下……」，下次就查得到。"
        return listings.joined(answer, *confided, *listings.unread_note(reply.retrieval), trouble)


def _confided(request: Request, given: Arguments) -> list[str]:
    """No model sees what a member confided in private, so their question finds it by its words."""
    if not (request.person.is_alone and request.group.settings.llm_model):
        return []
    asked = {term for term in terms(" ".join([given.text, *(given.plan.terms if given.plan else ())])) if len(term) > 1}
    own = request.group.facts(request.audience, [request.person.id])
    lines = [request.view.line(fact) for fact in own if fact.is_confidence and asked.intersection(terms(fact.text))]
    return lines and ["你私下让我记过：", *lines]


@Action("memory why last", "来源 刚才", "", pattern="last|刚才")
def last_sources(request: Request, _given: Arguments) -> str:
    """The messages behind the member's last answer, as far as they may still be shown."""
    view, snapshot, lines = request.view, request.group.snapshot(request.audience), []
    for said in filter(None, map(request.group.journal.find, request.recent.sources)):
        if snapshot.shows_words(quote := quote_of(said), said.id, said.user, said.time, said.reply_to):
            speaker = f"{spoken_moment(said.time, view.now)}，{view.roster.name_of(said.user)}"
            lines.append(f"{speaker}说：\n「{view.roster.as_said(quote)}」")
    return listings.joined("【记忆·来源】", *(lines or ["刚才没有依据原话的回答，或者原话已经撤回了。"]))


def _worded(reply: Reply) -> str:
    retrieval = reply.retrieval
    if not reply.text:
        results = listings.result_lines(retrieval, reply.cited)
        return "\n".join([f"{ANSWER_HEADING}没有配置模型，这些是最相关的记录：", *results])
    sources = sources_of(reply)
    answer = ANSWER_HEADING + retrieval.restore(reply.text, reply.cited)
    return "\n".join([answer, "依据：", *sources]) if sources else answer


def sources_of(reply: Reply) -> list[str]:
    """A message is left out where a cited fact quotes it."""
    cited = [(hit, reply.retrieval.words_behind(hit)) for hit in reply.cited]
    quoted = {words.record for _, words in cited if words}
    kept = [(hit, words) for hit, words in cited if hit.category != "上下文" or hit.record not in quoted]
    return list(dict.fromkeys(_source(reply.retrieval, hit, words) for hit, words in kept))


def _source(retrieval: Retrieval, hit: Hit, words: Evidence | None) -> str:
    """Speaker, date and words. For a fact, they are those of the message behind it."""
    if not words:
        return listings.hit_line(retrieval, hit)
    roster, day = retrieval.snapshot.roster, listings.day_of(words.said_at, retrieval.now)
    how = "" if words.line else " 记下"  # A correction holds words of the old fact too, so it is no quotation.
    return f"{roster.name_of(words.member)} {day}{how}：「{roster.as_said(words.quote)}」（#{hit.fact}）"
