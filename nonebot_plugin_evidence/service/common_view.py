"""What any member of a group may see, masked for a model that is not ours. Nothing here calls a model."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from ..answers.recap.topic_packet import build_topic_packet
from ..errors import InputError, StorageError
from ..journal.audience import ANYONE
from ..journal.records import READABLE
from ..journal.shards import Damage
from ..journal.window import Window
from ..language.markup import MENTION
from ..language.masking import ALIAS, Masker
from ..language.text import clip, letters, tokens
from ..memory.facts import GROUP, Fact
from ..memory.sections import in_order
from ..memory.workspace import PRIVATE, Group
from ..packet.clean import is_bot
from ..search.messages import IndexedMessage
from ..search.questions import Query
from ..search.retrieval import Retrieval
from ..search.speakers import Speakers
from . import agenda

BUDGET = 1500
"""Tokens of rows in one result, counted with aliases."""
_AUDIENCE = ANYONE.through_a_model().searching()
_MOST_MESSAGES = 5000
_NAME_TOKENS = 16
_ECHO_SECONDS = 120


def check_shareable(group: Group) -> None:
    if group.id.startswith(PRIVATE):
        raise InputError("A private chat's memory is not shared.", "私聊的记忆不对外提供")
    if not group.workspace.serves(group.id):
        raise InputError("Group {group} is not in EVIDENCE_GROUPS.", "机器人已经不再为本群提供记忆", group=group.id)


class CommonView:
    """Serves one request, and blocks. It has the group's facts, and the members' that were learnt from its chat."""

    def __init__(self, group: Group, now: int, *, with_names: bool) -> None:
        check_shareable(group)
        state = group.workspace.recorded(group.id).journal.state()
        if not state.recording or state.pause:
            raise InputError("Recording is off.", "本群已经关闭记录，记忆暂时不能查")
        self._group, self._now, self._with_names = group, now, with_names
        self._asked = ""
        self._retrieval = Retrieval(group, now, _AUDIENCE, skip=self._is_the_question)

    def search(self, query: str, terms: Sequence[str]) -> str:
        retrieval, self._asked = self._retrieval, letters(query)
        hits = retrieval.search(Query(retrieval.masker.with_mentions(query), terms), BUDGET)
        if not hits:
            retrieval.check_complete()
        if not hits and retrieval.too_long:
            raise InputError("No match fits the budget.", "找到的内容太长了，请问得具体一些")
        if not hits:
            return "没有找到相关的内容。可以换个说法，或在 terms 里补充近义词再查。"
        notes = [f"{retrieval.unsearched}。"] if retrieval.unsearched else []
        if named := sorted(map(retrieval.masker.alias, retrieval.masker.members_in(query)[0])):
            notes.append(f"问题里提到的成员：{'、'.join(named[:5])}")
        return self._named(retrieval.table(hits) + "\n".join(notes))

    def profile(self, member: str) -> str:
        """Without a member, the group's own facts."""
        subject = self._member_called(member) if member else GROUP
        facts = in_order(fact for fact in self._retrieval.facts if fact.subject == subject)
        whose = f"〈{self._retrieval.masker.alias(subject)}〉" if member else "本群"
        return self._noted(f"关于{whose}的记忆：\n{self._listed(facts)}")

    def todos(self) -> str:
        entries = agenda.entries(self._group, _AUDIENCE, None, self._now)
        facts = [entry.fact for entry in entries if agenda.is_open(entry)]
        return self._noted(f"没完成的待办和将到的安排：\n{self._listed(facts)}")

    def recent_talk(self, hours: int) -> str:
        journal, window, damage = self._group.journal, Window.last(hours, self._now), Damage()
        records = (
            record for shard in window.shards_in(journal) for record in window.read_shard(journal, shard, damage)
        )
        latest = deque((record for record in records if record.kind in READABLE), _MOST_MESSAGES)
        # A new snapshot, since a recall may have come during the reading.
        packet = build_topic_packet(latest, self._group.snapshot(_AUDIENCE), BUDGET, self._retrieval.masker)
        if not packet.lines and damage.lines:
            raise StorageError("The journal is damaged in this window.", "这段时间的聊天记录损坏了，读不出来")
        if not packet.lines:
            return f"最近 {hours} 小时没有值得摘录的聊天。"
        notes = [f"消息太多，只看了最近的 {_MOST_MESSAGES} 条。"] if len(latest) == _MOST_MESSAGES else []
        notes += [f"有 {damage.lines} 条记录损坏，没有读到。"] if damage.lines else []
        return self._noted(f"最近 {hours} 小时的{packet.text}" + "\n".join(notes))

    def _listed(self, facts: list[Fact]) -> str:
        rows: list[str] = []
        room = float(BUDGET)
        for fact in facts:
            hit = self._retrieval.of_fact(fact)
            due = f"（时间：{fact.due_time}）" if fact.due_time and fact.due_time not in hit.text else ""
            row = f"[{hit.heading}] {self._retrieval.masker.alias(hit.user)}：{hit.text}{due}"
            if (room := room - tokens(row + "\n")) < 0:
                rows.append(f"还有 {len(facts) - len(rows)} 条没有列出，可以用 search_memory 按内容查。")
                break
            rows.append(row)
        return "\n".join(rows) or "还没有。"

    def _member_called(self, name: str) -> str:
        speakers = Speakers(self._retrieval.snapshot.roster.members, None)
        name = name.strip("@〈〉 ")
        aliased = self._retrieval.masker.user_of(name)
        users = {aliased} if aliased else speakers.called(name) or speakers.resembling(name)
        if len(users) > 1:
            raise InputError("Several members have that name.", "有几位成员都叫这个名字，请改用 QQ 号")
        if not users:
            raise InputError("No such member.", "群里没有找到这位成员，请用群名片、QQ 号或“用户A”这样的代号")
        return users.pop()

    def _is_the_question(self, said: IndexedMessage) -> bool:
        """What was just put to the bot is in the journal by now, and would be its own best match."""
        if abs(self._now - said.time) > _ECHO_SECONDS:
            return False
        is_to_bot = any(is_bot(user, self._retrieval.snapshot) for user in MENTION.findall(said.text))
        return is_to_bot or letters(MENTION.sub("", said.text)) == self._asked

    def _noted(self, text: str) -> str:
        return self._named(f"{text.rstrip()}\n{self._retrieval.departures_in(text)}".rstrip())

    def _named(self, text: str) -> str:
        if not self._with_names:
            return text
        return ALIAS.sub(lambda found: found[0].replace(alias := found[1] or found[2], self._name_of(alias)), text)

    def _name_of(self, alias: str) -> str:
        roster, user = self._retrieval.snapshot.roster, self._retrieval.masker.user_of(alias)
        if not user or roster.is_nameless(user):
            return alias
        return clip(self._card_masker.mask(roster.plain_name(user)), _NAME_TOKENS) or alias

    @cached_property
    def _card_masker(self) -> Masker:
        """Leaves names alone. A card may also hold a phone number or a QQ number."""
        members = self._retrieval.snapshot.roster.members
        unnamed = {user: structs.replace(member, names=()) for user, member in members.items()}
        return Masker(unnamed, self._group.id, self._retrieval.masker.placeholders)
