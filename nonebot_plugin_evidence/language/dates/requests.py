"""Read all of a time, or none: every token is either used here, or the reading is given up."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, TypeVar

from .forms import PERIODS, days_of, form_of
from .hours import DAY, hour_of, length_of, part_of, settled
from .moments import Due, due_on
from .reader import BARE_NUMBERS, Dated
from .repeats import Repeat, comes_round
from .tokens import CLAUSE_END, Token, number, pattern, phrases_of, scannable, tokens_in

_USUAL_HOURS = {"": 9, "凌": 6, "清": 7, "早": 8, "上": 9, "中": 12, "下": 15, "傍": 18, "晚": 20, "夜": 21, "半": 23}
"""For 明天, 明早 or 下午 without an hour, by the first character of the part of the day."""
_EXACT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d?):(\d\d)(?::00)?)?(?:[\s;,]+((?:RRULE:)?FREQ=\S+))?")
_QUOTED = re.compile(r"「(.*)」\s*$", re.DOTALL)
"""A subject whose own times do not count."""
_T = TypeVar("_T")


class Timing(NamedTuple):
    at: datetime
    """The first time, which may have passed."""
    repeat: Repeat | None = None
    subject: str = ""
    """The words that are not about the time."""

    @classmethod
    def exact(cls, written: str, now: datetime) -> "Timing | None":
        """From 2027-03-12 14:00, which an RRULE may follow. Raises ValueError for a day or a rule that cannot be."""
        if not (found := _EXACT.fullmatch(written.strip())):
            return None
        at = datetime.combine(date.fromisoformat(found[1]), time(int(found[2] or 9), int(found[3] or 0)), now.tzinfo)
        if not found[4]:
            return cls(at)
        repeat = Repeat.parsed(found[4], at)
        return cls(next(iter(repeat.after(at, now)), at), repeat)

    def written(self) -> str:
        until = f";UNTIL={self.repeat.until:%Y%m%d}" if self.repeat and self.repeat.until else ""
        return f"{self.at:%Y-%m-%d %H:%M} {self.repeat.rule if self.repeat else ''}{until}".strip()


def timing_in(text: str, now: datetime) -> Timing | None:
    """What 明早8点提醒我交作业 or 每周五下午3点 开组会 asks for. None if anything about the time is in doubt."""
    with suppress(ValueError, OverflowError):
        quoted = _QUOTED.search(text)
        exact = Timing.exact(text[: quoted.start()], now) if quoted and ":" in text[: quoted.start()] else None
        return exact._replace(subject=quoted[1]) if exact and quoted else _Request(text, now).read()
    return None


def subject_in(text: str, now: datetime) -> str:
    """For a request whose time cannot be read: its words without those that ask, and the time beside them."""
    request = _Request(text, now)
    with suppress(ValueError, OverflowError):
        if request.repeats:
            request.bounds()
    for phrase in phrases_of(request.text, request.tokens):
        is_beside = request.verb[0] == phrase[-1].end or phrase[0].start in (0, request.verb[1])
        if is_beside and (len(phrase) > 1 or phrase[0].kind != "side"):
            request.taken.update(range(phrase[0].start, phrase[-1].end))
    return request.subject()


def completed(text: str, answer: str, now: datetime, about: str = "") -> str | None:
    """The request with the time that an answer gives, if it gives nothing else. A bare 早上 keeps the rest of the old.

    `about` is the part of the request that holds its subject, where that is known.
    """
    given = tokens_in(answer, with_repeats=True)
    if not given or not pattern("around an answer").fullmatch(answer[: given[0].start] + answer[given[-1].end :]):
        return None
    kinds = {token.kind for token in given}
    lacking = {"repeat", "count"} if "repeat" not in kinds else set()
    lacking |= {"day", "anchor"} if not kinds & {"day", "repeat"} else set()
    lacking |= {"clock", "lead"} if "clock" not in kinds else set()
    lacking |= {"part"} if not any(map(part_of, given)) and not {"day", "clock"} <= kinds else set()
    lacking = set() if "delay" in kinds else lacking
    request, bounds = _Request(text, now), ""
    with suppress(ValueError, OverflowError):
        first, last = request.bounds() if "repeat" in lacking and request.repeats else (None, None)
        bounds = f"，从{first}起" * bool(first) + f"，到{last}为止" * bool(last)
    own, alone = request.tokens, answer[given[0].start : given[-1].end]
    words = [(text[t.start : t.end], t.kind) for t in own if t.kind in lacking]
    words += [(part_of(t), "part") for t in own if t.kind == "day" and lacking & {"day", "part"} == {"part"}]  # 明晚
    words += [(alone, given[0].kind)]
    order = {"repeat": 0, "day": 1, "anchor": 1, "part": 2, "lead": 4, "count": 4}
    when = "".join(word for word, kind in sorted(words, key=lambda pair: order.get(pair[1], 3)))
    subject = f" 「{subject_in(about or text, now)}」"
    # An answer with a day of its own always gets through, whatever was wrong with the request.
    return (when + bounds if "day" not in kinds or timing_in(when + bounds + subject, now) else alone) + subject


def routine_in(text: str, said: datetime) -> tuple[Due, Repeat] | None:
    """The first time and the rule of a fact such as 每周五下午三点组会. None if either is in doubt, or it is off."""
    with suppress(ValueError, OverflowError):
        if comes_round(text, said.date()) and not pattern("stopped").search(text):
            return _Request(text, said).routine()
    return None


def _need(value: _T | None) -> _T:
    if value is None or value is False:
        raise ValueError("in doubt")
    return value


class _Request:
    """Each step takes the tokens that it understands, and raises ValueError where it would have to guess."""

    def __init__(self, written: str, now: datetime) -> None:
        self.quoted, self.about, self.now = _QUOTED.search(written), scannable(written), now
        self.written = written[: self.quoted.start()] if self.quoted else written
        self.text = scannable(self.written)
        verb = pattern("asks").search(self.text)
        self.verb = verb.span() if verb else (0, 0)
        self.taken = set(range(*self.verb))
        self.tokens = tokens_in(self._rest(self.text, "|"), with_repeats=True)
        self.repeats = any(token.kind == "repeat" for token in self.tokens)

    def read(self) -> Timing:
        repeats, lead, count = self.repeats, self._lead(), self._one("count", self.tokens)
        self.take([count] if count and repeats else [])
        first, until = self.bounds() if repeats else (None, None)
        phrase = self._phrase(repeats)
        rest = self._rest(self.text)
        _need(not pattern("limits").search(rest, 0, self.verb[0]))
        _need(not (repeats and pattern("limits a series").search(rest)))
        if delay := self._one("delay", phrase):
            _need(len(phrase) == 1 and not lead)
            at = datetime.fromtimestamp(self.now.timestamp() + 60 * _need(length_of(delay)), self.now.tzinfo)
            return Timing(at, None, self.subject())
        _need(lead % DAY == 0 or any(token.kind == "clock" for token in phrase))
        if not repeats:
            at = next((at for at in self._moments(phrase) if at > self.now), None) or self._moments(phrase)[-1]
            return Timing(at - timedelta(minutes=lead), None, self.subject())
        repeat = _need(Repeat.of(_need(self._one("repeat", phrase))))._replace(until=until)
        minutes = self._minutes(phrase, date.max) - lead
        is_daily = repeat.rule == "FREQ=DAILY"  # Only then is 晚上12点 on the same days as midnight.
        _need(len(phrase) > 1 and minutes >= 0 if is_daily else 0 <= minutes < DAY)
        _need(not any(token.kind == "day" for token in phrase))
        start = self._on(first or self.now.date(), minutes)
        at = _need(next(iter(repeat.after(start, self.now)), None))
        if count:
            times, unit = number(count.parts["count"]), count.parts["unit"]
            end = at.date() + timedelta(times * (1 if unit == "天" else 7) - 1)
            _need(bool(times) and not until)
            repeat = repeat.times(times, at) if unit == "次" else repeat._replace(until=end)
        return Timing(at, repeat, self.subject())

    def routine(self) -> tuple[Due, Repeat]:
        first, until = self.bounds()
        # 每周 adds nothing to the weekday in 周五开会，每周一次, and neither does 本学期.
        self.take(t for t in self.tokens if pattern("weekly").fullmatch(self.text, t.start, t.end))
        self.take(t for t in self.tokens if t.kind == "anchor" and self.text.endswith(("本", "这"), 0, t.start))
        named = [token for token in self.tokens if token.kind in ("repeat", "day", "anchor")]
        # A bare weekday is then as good as 每周五.
        weekly = [
            t._replace(how=("WEEKLY",), parts={"weekdays": t.parts["weekday"]}) if t.how == ("loose", "week") else t
            for t in named
        ]
        _need(all(token.how[:1] in (("WEEKLY",), ("MONTHLY",)) for token in weekly))
        moved = max((move.end() for move in pattern("MOVED_TO").finditer(self.text)), default=0)
        (token,) = [token for token in weekly if token.start >= moved] or weekly
        _need(token.how == weekly[0].how)
        repeat, start = _need(Repeat.of(token))._replace(until=until), self._on(first or self.now.date(), 0)
        day = _need(next(iter(repeat.after(start, start - timedelta(1))), None)).date()
        self.take(named)
        due = due_on(day, self._rest(self.text), self.now - timedelta(1))
        return due if due.day == str(day) else Due(str(day)), repeat

    def take(self, tokens: Iterable[Token]) -> None:
        for token in list(tokens):
            self.tokens.remove(token)
            self.taken.update(range(token.start, token.end))

    def subject(self) -> str:
        words = " ".join(pattern("manners").sub("", self._rest(self.written)).split())
        return words + self.quoted[0] if words and self.quoted else self.quoted[1] if self.quoted else words

    def bounds(self) -> tuple[date | None, date | None]:
        """The first and the last day of 从明天起, 到月底为止, 5号到10号 or 下周每天."""
        first = last = None
        for token in [token for token in self.tokens if token.kind == "day"]:
            today = self.now.date()
            days = days_of(token, today)
            day = _need(next((day for day in days if day >= (first or today)), days[-1] if days else None))
            dated, rest = Dated(token.start, token.end, day, form_of(token), token), self.text[token.end :]
            starts, ends = pattern("start after").match(rest), pattern("end after").match(rest)
            leads_in = pattern("end before").search(self.text, 0, token.start)
            if leads_in or ends:
                last = _need(day if not (last or dated.is_period) else None)
            elif starts or pattern("range").match(rest) or (dated.is_period and rest.lstrip("的").startswith("每")):
                first, last = _need(None if first else dated.span[0]), dated.span[1] if rest[0] in "的每" else last
                leads_in = pattern("start before").search(self.text, 0, token.start)
            else:
                continue
            end = token.end + len(trailing[0] if (trailing := starts or ends) else "")
            self.take([token, *(other for other in self.tokens if token.end <= other.start < end)])
            self.taken.update(range(leads_in.start() if leads_in else token.start, end))
        return first, last

    def _lead(self) -> int:
        """The minutes of 提前半小时提醒我. In 提醒我提前半小时出门 they are not the reminder's."""
        if not (lead := self._one("lead", self.tokens)):
            return 0
        _need(lead.end == self.verb[0] or not self.text[lead.end :].strip(" 。!"))
        self.take([lead])
        return _need(length_of(lead))

    def _phrase(self, repeats: bool) -> list[Token]:
        """The one run of tokens that gives the time. Any other must plainly belong to the subject."""
        phrase, *others = phrases_of(self._rest(self.text, " ", self.verb), self.tokens)
        kinds = {token.kind for token in phrase}
        if others and kinds <= {"day", "repeat"} and (phrase[-1].end, others[0][0].start) == self.verb:
            if not any(map(part_of, phrase)) and {token.kind for token in others[0]} <= {"part", "clock"}:
                phrase += others.pop(0)  # 明天提醒我下午3点开会
        start, end, kinds = phrase[0].start, phrase[-1].end, {token.kind for token in phrase}
        end += len(_need(pattern("after a time").match(self.text, end))[0])
        _need(all(t.kind in ("day", "part", "clock", "delay", "repeat") or t.how == ("same",) for t in phrase))
        is_fixed = phrase[0].kind == "day" and (phrase[0].how[0] == "day" or "month" in phrase[0].parts)
        rest = self._rest(self.text)
        _need(is_fixed or bool(pattern("counts from now").search(rest, 0, start)))
        _need(phrase[0].kind != "anchor" and not pattern("part of a time").match(self.text, end))
        is_timed = bool(kinds & {"clock", "delay"})
        # 明天下课提醒我 says more than 明天.
        is_joined = (
            end < self.verb[0] and rest[end : self.verb[0]].strip() and not CLAUSE_END.search(rest, end, self.verb[0])
        )
        _need(is_timed or not (is_joined or pattern("some hour").search(rest, end)))
        # Once the time is whole, the rest of the clause is the subject: 明天8点提醒我买后天的票, or 买一点葱.
        own = {"length"} | (set() if repeats or not (is_fixed or "delay" in kinds) else {"day", "anchor", "part"})
        for token in (token for other in others for token in other):
            is_subject = token.start >= self.verb[1] and not CLAUSE_END.search(
                rest, max(end, self.verb[1]), token.start
            )
            _need(
                is_timed
                and is_subject
                and (token.kind in own or token.parts == {"hour": "一"})
                and token.how != ("shift",)
            )
            self.about = self.about[: token.start] if token.kind != "length" else self.about
        self.taken.update(range(start, end))
        return phrase

    def _moments(self, phrase: list[Token]) -> list[datetime]:
        """When it can be, in order. Of 1月8日（周五）, both must be true."""
        today, named = self.now.date(), [token for token in phrase if token.kind == "day"]
        if not named:
            return [self._on(today, self._minutes(phrase, None))]
        has_clock = any(token.kind == "clock" for token in phrase)
        for token in named:
            words = self.text[token.start : token.end]
            _need(form_of(token) not in PERIODS and token.parts.get("weekday") != "末" and not words.endswith("内"))
            _need(has_clock or "/" in words or not BARE_NUMBERS.fullmatch(words))  # 8.30 may be an hour.
            # In the small hours, 明早 may be this morning, and 今晚 the night that is ending.
            _need(self.now.hour >= 5 or not (words[0] == "明" or words in ("今晚", "今夜", "tomorrow", "tonight")))
        first, *others = sorted(named, key=lambda token: token.how[0] == "loose")
        # 3月5日, said on the tenth, is a slip rather than next year's.
        since = today - timedelta(30 if "month" in first.parts else 0)
        days = [day for day in days_of(first, today) if day >= since] or days_of(first, today)
        days = days[: 1 if others or "month" in first.parts or "festival" in first.parts else 2]
        _need(bool(days) and all(days[0] in days_of(o, days[0] if o.how[0] == "loose" else today) for o in others))
        return [self._on(day, self._minutes(phrase, day)) for day in days[: 2 if days[0] == today else 1]]

    def _minutes(self, phrase: list[Token], day: date | None) -> int:
        """From the start of `day`, or of today."""
        clock, parts = self._one("clock", phrase), {part_of(token)[:1]: part_of(token) for token in phrase}
        part, *others = sorted(filter(None, parts.values())) or [""]
        _need(not others)
        if not clock:
            return 60 * _USUAL_HOURS[part[:1]]
        if "now" in clock.parts:
            return _need(self.now.hour * 60 + self.now.minute if day and not part else None)
        hour = _need(hour_of(clock, part) if "until" not in clock.parts else None)
        return _need(settled(hour, day, self.about, self.now))

    def _on(self, day: date, minutes: int) -> datetime:
        return datetime.combine(day, time(), self.now.tzinfo) + timedelta(minutes=minutes)

    def _one(self, kind: str, tokens: list[Token]) -> Token | None:
        found = [token for token in tokens if token.kind == kind]
        _need(len(found) < 2)
        return found[0] if found else None

    def _rest(self, text: str, blank: str = " ", kept: tuple[int, int] = (0, 0)) -> str:
        return "".join(blank if at in self.taken and not kept[0] <= at < kept[1] else c for at, c in enumerate(text))
