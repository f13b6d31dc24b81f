"""What a group's admins can set: one table for the chat and the console."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..dream.run import packet_ceiling
from ..errors import InputError
from ..journal.audience import WRITING_MODEL, Audience
from ..journal.replies import Replies
from ..language.masking import one_line, without_credentials
from ..language.subjects import Focus, Forbidden, topics_in
from ..language.text import stamp
from ..language.typed_values import amount, squeezed, time_of_day
from ..memory.facts import Fact
from ..memory.rows import GroupSettings
from ..memory.usage import group_ceiling
from ..memory.workspace import PRIVATE, Group
from ..outbox.addressed import POSTS_AN_HOUR
from ..outbox.digest import switch
from ..outbox.due import next_post_time
from ..search import topic_index

MAX_CHARACTERS = 200
_DEFAULT = ("default", "reset", "clear", "默认", "默认值", "恢复默认", "重置", "清空", "清除")
_NOTHING = ("off", "none", "无", "没有", "关", "关闭", "取消", "删除", "不限")
_SWITCH = {"开 on 开启 打开 启用 是 要 yes true 1": True, "关 off 关闭 关掉 停用 否 不要 no false 0": False}
_PICTURES = {
    "管理员 admins admin 仅管理员 只读管理员 管理": "admins",
    "全部 all 所有 所有人 全员 都读": "all",
    "不读 none off 无 关 关闭 不要 都不读": "none",
}


@dataclass(frozen=True)
class Setting:
    name: str
    chinese: str
    field: str
    """Of `GroupSettings`."""
    about: str
    example: str
    choices: Mapping[str, object] | None = None
    """Each value under the words for it. The first word is the one that is shown."""
    read: Callable[[Group, str], object] | None = None
    """For a setting without choices. None means that the text is no such value."""
    aliases: tuple[str, ...] = ()
    in_private: bool = True

    @property
    def labels(self) -> list[str]:
        return [words.split()[0] for words in self.choices or ()]

    def value_of(self, group: Group, written: str) -> object:
        word = squeezed(written)
        if word in _DEFAULT or not written.strip():
            return getattr(GroupSettings(), self.field)
        chosen = next((value for words, value in (self.choices or {}).items() if word in words.split()), None)
        if (value := self.read(group, written) if self.read else chosen) is None:
            wanted = f"只能设成：{'、'.join(self.labels)}" if self.choices else f"要这样写：{self.example}"
            raise InputError(f"Bad value for {self.name}.", f"没有改，「{self.chinese}」{wanted}")
        return value

    def written(self, group: Group, own: GroupSettings) -> str:
        """The value as someone would type it. Empty for a free value that is not set."""
        value = getattr(own, self.field)
        if self.choices:
            value = value if isinstance(value, str) else bool(value)
            return self.labels[list(self.choices.values()).index(value)]
        return "" if value is None else group.journal.roster().as_said(str(value))


def _text(group: Group, written: str) -> str:
    if len(written) > MAX_CHARACTERS:
        raise InputError("The text is too long.", f"没有改，请写在 {MAX_CHARACTERS} 字以内")
    if without_credentials(written) != written:
        raise InputError("The text holds a credential.", "没有改，里面像是有密码、密钥、证件号或卡号")
    return group.journal.roster().link_typed(one_line("；".join(filter(str.strip, written.splitlines()))))


def _focus(group: Group, written: str) -> str | None:
    if squeezed(written) in _NOTHING:
        return ""
    focus = Focus(_text(group, written))
    if focus.unwanted and not focus.subjects:
        raise InputError("No subject.", "没有改，「关注」要写想多留意的事。不想记的话题，请写在「不记」里")
    return focus.written if focus.subjects else None


def _never(group: Group, written: str) -> str | None:
    if squeezed(written) in _NOTHING:
        return ""
    # One sign may stand for many letters, so the length is checked on the topics as they are stored too.
    topics = "、".join(topics_in(_text(group, written)))
    return topics if 0 < len(topics) <= 4 * MAX_CHARACTERS else None


def _time(_group: Group, written: str) -> str | None:
    found = time_of_day(written)
    return None if found is None else f"{found:%H:%M}"


def _tokens(group: Group, written: str) -> int | None:
    tokens, most = amount(written), group.settings.group_daily_tokens
    if tokens and tokens > most:
        raise InputError("Above the operator's ceiling.", f"没有改，「每日上限」不能高过机器人主人定的 {most}")
    return tokens


SETTINGS = (
    Setting(
        "focus",
        "关注",
        "focus",
        "本群关心的事，整理时会多留意",
        "院校、分数线和复习资料",
        read=_focus,
        aliases=("重点",),
    ),
    Setting(
        "never",
        "不记",
        "never",
        "不许记进记忆的话题",
        "工资、成绩排名、感情状况",
        read=_never,
        aliases=("不记录", "不要记"),
    ),
    Setting("digest", "早报", "digest_since", "每天发一份早报", "开", _SWITCH, in_private=False),
    Setting(
        "digest time", "早报时间", "digest_at", "每天几点发早报", "8:30 或 早上7点半", read=_time, in_private=False
    ),
    Setting(
        "remind",
        "提醒",
        "remind_since",
        "群待办到期时提醒一次",
        "开",
        _SWITCH,
        aliases=("reminder", "reminders", "待办提醒"),
        in_private=False,
    ),
    Setting(
        "reminder time",
        "提醒时间",
        "remind_at",
        "每天几点提醒",
        "8:30 或 21点",
        read=_time,
        aliases=("remind time",),
        in_private=False,
    ),
    Setting("card", "卡片", "card", "整理结果和早报用图片发送", "开", _SWITCH),
    Setting("pictures", "图片", "pictures", "读谁发的图片里的文字", "全部", _PICTURES, aliases=("picture", "images")),
    Setting(
        "tokens",
        "每日上限",
        "daily_tokens",
        "本群每天最多用多少 token",
        "10万",
        read=_tokens,
        aliases=("token", "上限"),
    ),
    Setting("welcome", "欢迎", "welcome", "把群规告诉新成员", "开", _SWITCH, aliases=("欢迎语",), in_private=False),
    Setting(
        "answers",
        "自动回答",
        "answers",
        "有人问到解决过的问题，两分钟没人理，就把解法发给他",
        "开",
        _SWITCH,
        aliases=("answer", "答疑", "自动答疑"),
        in_private=False,
    ),
)
BY_NAME = {setting.name: setting for setting in SETTINGS}


def settings_for(group: Group) -> list[Setting]:
    return [setting for setting in SETTINGS if setting.in_private or not group.id.startswith(PRIVATE)]


def change(group: Group, setting: Setting, written: str, now: int, account: str = "") -> GroupSettings:
    """Returns the settings as they then are. Empty text restores the default. `account` heard the command."""
    if setting not in settings_for(group):
        raise InputError("Not a group.", f"「{setting.chinese}」只能在群里设置")
    value = setting.value_of(group, written)
    if setting.name in ("digest", "remind"):
        switch(group, "digest" if setting.name == "digest" else "remind", bool(value), now, account)
        return group.own_settings()
    with group.bookkeeping.writing() as transaction:
        own = transaction.load(GroupSettings())
        setattr(own, setting.field, value)
        own.account = account or own.account
        transaction.save(own)
    if setting.name == "never":
        _drop_summaries(group)
    return own


def shown(group: Group, setting: Setting, own: GroupSettings, now: int) -> str:
    """The value in force, also where it is the operator's."""
    written = setting.written(group, own)
    if setting.name == "tokens":
        ceiling = group_ceiling(group.settings, own)
        return f"{ceiling}{'' if ceiling == own.daily_tokens else '（默认）'}"
    if setting.read is _time and not written:
        morning = next_post_time(group.settings, now)
        return f"{stamp(morning, group.settings.zone, '%H:%M')}（默认）" if morning else "未设置"
    return written or "未设置"


def token_ceiling(group: Group) -> int:
    return group_ceiling(group.settings, group.own_settings())


def remark(group: Group, setting: Setting, own: GroupSettings) -> str:
    """What an admin should know about the value as it stands."""
    if setting.name == "focus" and own.focus:
        focus = Focus(own.focus)
        unwanted = "".join(f"「{clause}」不算在内。" for clause in focus.unwanted)
        return f"提到这些词的消息会优先整理：{'、'.join(focus.subjects)}。{unwanted}写上群里常用的说法，效果更好。"
    if setting.name == "never" and own.never:
        return "这些话题不会再记进记忆。提到它们的消息和对这些消息的回复，搜索、问答和回顾里也不再出现。"
    if setting.name == "tokens" and own.daily_tokens is not None and group.settings.llm_model:
        needed = packet_ceiling(group.settings)
        return f"整理一次最多要预留 {needed}，这个上限可能不够整理。" if own.daily_tokens < needed else ""
    if setting.name == "answers" and own.answers:
        limits = f"只回答常见问题里有的，每小时最多 {POSTS_AN_HOUR} 次。"
        return (
            limits
            if group.settings.llm_model
            else "不过机器人没有配置模型，判断不了是不是同一个问题，所以不会自动回答。"
        )
    if setting.name == "digest time" and not own.digest_since:
        return "早报现在关着，开启后才会发。"
    if setting.name == "reminder time" and not own.remind_since:
        return "提醒现在关着，开启后才会发。"
    return ""


def forbidden_facts(group: Group, audience: Audience, own: GroupSettings) -> list[Fact]:
    """The standing facts that name a topic which is not to be remembered. Removing them is the admin's choice."""
    never = Forbidden(own.never)
    return [fact for fact in group.facts(audience) if never.named_in(fact.text)] if own.never else []


def _drop_summaries(group: Group) -> None:
    """A recap that needs them has them made again, without those lines."""
    snapshot, replies = group.snapshot(WRITING_MODEL), Replies(group.journal)
    for period in topic_index.periods(group) if snapshot.never.written else ():
        names_one = any(snapshot.never.named_in(f"{topic.title} {topic.text}") for topic in period.topics)
        if names_one or any(map(snapshot.is_forbidden, filter(None, map(replies.find, period.shown)))):
            topic_index.drop_covering(group, period.covered)
