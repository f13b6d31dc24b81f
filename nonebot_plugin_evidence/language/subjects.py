"""The subjects that an admin names for a group, and whether a text is about one. Words are matched, not meaning."""

import re
import unicodedata
from collections.abc import Iterator

from .cues import folded
from .markup import MENTION
from .names import common_words

_CLAUSES = re.compile(r"[,;。!?\n]|但是?|不过|[、\s](?=[不别禁少除忽])")
_HAN = "[\u3400-\u9fff]"
# 工资、奖金; 工资 奖金; 工资和奖金, but not 和平精英 or "machine learning"
_BETWEEN_ITEMS = re.compile(
    rf"[、,;。!?/|\n]|\s+(?:and|or)\s+|(?<={_HAN})\s+(?={_HAN})|(?<=\w\w)\s*(?:以及|还有|或者|[和与及或])\s*(?=\w\w)"
)
_QUOTES = re.compile(r"[\"“”‘’「」『』《》【】()]")
# 不要记录工资; 关于工资; 大家的工资; don't remember salaries
_BEFORE_TOPIC = re.compile(
    r"^(?:请?(?:不要|不许|不准|禁止|不|别)记[录住下]?|关于|有关|涉及|任何|所有|(?:don't|do not|never) (?:remember|record)|:|\s)+"
)
# 工资之类的; 感情状况; 工资相关的内容都不要记
_AFTER_TOPIC = re.compile(
    r"(?<=\w\w)(?:的|等|之类|什么的|相关|有关|方面|话题|内容|事情|(?<=的)事|信息|情况|状况|状态|问题|都?(?:不要|不|别)记[录住]?)$"
)
_OWNER = re.compile(r"^.+的(?=\w\w)")
# 不要闲聊; 别管八卦; 闲聊不用记; but not 不锈钢 or 别墅
_NOT_WANTED = re.compile(
    r"不(?:太|必|需)?(?:要|用|想|许|准|关[注心]|在意|记|管|看|聊)|别[记管聊闲]|^(?:禁止|少聊|除了)|忽略|无关|\b(?:no|not|don't|ignore)\b"
)
# What frames a focus stands only at an item's ends: 我们是一个…交流群; 主要关注…之类的. So 请假 and 信息安全 stay whole.
_BEFORE_SUBJECT = re.compile(
    r"^(?:(?:我们群?|咱们|本群|大家|主要|重点|特别|尤其|比较|平时|希望|帮忙|请|多)*"
    r"(?:关[注心于]|在意|留意|记[住下]|记一下|(?<=[们家要时群])(?:是|聊|讨论|注意))|以及|还有|包括|比如|例如|:|\s)+"
)
_AFTER_SUBJECT = re.compile(r"(?<=\w)(?:(?:之类|什么|相关|有关|方面)的?(?:内容|信息|话题|事情?)?|等等)$")
_INTRODUCTION = re.compile(r"^(?:我们|咱们|本|这[个里]?)群?是(?:一?个)?(.+?)(?:交流|讨论|学习)?群?$")
_ENGLISH_FRAME = re.compile(r"\b(?:we|are|is|an?|the|this|our|group|of|on|in|for|to|about|focus|care|mainly|please)\b")
_RUNS = re.compile(r"[a-z0-9][a-z0-9+#]*|[^\W\x00-\x7f]+")
_PARTLY = 0.5


def _normal(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", text))


def _literal(word: str) -> str:
    """A pattern for a word. `ai` is not in `wait`, and `salary` and `salaries` find each other."""
    if not word.isascii():
        return re.escape(word)
    stem = re.sub(r"(?<=[a-z]{4})(?:ies|y|s)$", "", word)
    ending = "(?:y|ies|e?s)?" if len(stem) > 3 else "s?"
    return rf"(?<![a-z]){re.escape(stem)}{ending}(?![a-z])"


def topics_in(written: str) -> list[str]:
    """不要记大家的工资和成绩排名 lists 大家的工资 and 成绩排名."""
    items = _BETWEEN_ITEMS.split(_QUOTES.sub(" ", unicodedata.normalize("NFKC", written)))
    topics = (_BEFORE_TOPIC.sub("", item).strip(" .") for item in items)
    return list(dict.fromkeys(topic for topic in topics if re.search(r"\w", topic)))


class Forbidden:
    """The topics that a group never wants remembered."""

    def __init__(self, written: str = "") -> None:
        self.written = written
        self._patterns = {topic: _patterns_of(topic) for topic in written.split("、") if topic}

    def named_in(self, text: str) -> str:
        """The first topic that the text names, if any."""
        text = _normal(text) if self._patterns else ""
        return next((topic for topic, parts in self._patterns.items() if all(p.search(text) for p in parts)), "")


def _patterns_of(topic: str) -> list[re.Pattern[str]]:
    """All must be found. Whose it is does not count, since members say 我, and 成绩排名 is named by 成绩出了，排名第三."""
    core = _normal(MENTION.sub("", topic)).strip().removeprefix("的") or topic
    while (shorter := _AFTER_TOPIC.sub("", core)) != core:
        core = shorter
    core = _OWNER.sub("", core)
    words = [core[:2], core[2:]] if re.fullmatch(f"{_HAN}{{4}}", core) else re.findall(r"[ -~]+|[^ -~]+", core)
    return [re.compile(_literal(word.strip())) for word in words if word.strip()]


class Focus:
    """What a group cares about. 我们是考研群，关注院校和复习资料 has the subjects 考研, 院校 and 复习资料."""

    def __init__(self, written: str = "") -> None:
        self.written = written
        clauses = [clause.strip() for clause in _CLAUSES.split(_normal(MENTION.sub(" ", written)))]
        self.unwanted = [clause for clause in clauses if _NOT_WANTED.search(clause)]
        items = (item for c in clauses if c not in self.unwanted for item in _items_of(c))
        self.subjects = list(dict.fromkeys(run for item in items for run in _RUNS.findall(item)))
        weights = {word: weight for subject in self.subjects for word, weight in _words_of(subject)}
        weights |= dict.fromkeys(self.subjects, 1.0)
        self._weights = [(re.compile(_literal(word)), weight) for word, weight in weights.items()]

    def nearness(self, text: str) -> float:
        """From 0 to 1."""
        text = _normal(text) if self._weights else ""
        return min(sum(weight for pattern, weight in self._weights if pattern.search(text)), 1)


def _items_of(clause: str) -> Iterator[str]:
    for framed in _BETWEEN_ITEMS.split(_BEFORE_SUBJECT.sub("", _INTRODUCTION.sub(r"\1", clause))):
        yield _AFTER_SUBJECT.sub("", _BEFORE_SUBJECT.sub("", _ENGLISH_FRAME.sub(" ", framed)).strip())


def _words_of(subject: str) -> Iterator[tuple[str, float]]:
    """Chinese has no spaces, so any two neighbours may be a word. One that every group uses says less."""
    if len(sides := re.split("[和与或]", subject)) > 1 and all(sides):  # 猫和狗, unless it is 饱和度.
        yield from ((side, _PARTLY) for side in sides)
    for start in range(0 if subject.isascii() else len(subject) - 1):
        pair = subject[start : start + 2]
        yield pair, _PARTLY if pair in common_words() else 1
