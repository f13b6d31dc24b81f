"""Who may enter, and what a session remembers: its last notice, and its last form, so a double click counts once."""

import asyncio
import math
import secrets
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile

from ...errors import EvidenceError, InputError, SettingsError

SESSION_SECONDS = 12 * 3600
GUESSES_PER_ADDRESS = 5
GUESSES_IN_ALL = 100
GUESS_SECONDS = 300
_SESSIONS = 100
_TOKEN_LENGTH = 16
_UNUSUAL_PAIRS = 8
_USUAL = f"01234567890 9876543210 {ascii_lowercase} qwertyuiop asdfghjkl zxcvbnm password changeme"


class Notice(NamedTuple):
    """How a change went, for the page that follows it. `draft` is what the operator filled in, if it was refused."""

    text: str = ""
    failed: bool = False
    draft: FormData = FormData()


class RepeatedError(Exception):
    """Its arguments are the first time's notice and next page."""


@dataclass
class Submission:
    content: object = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A repeat waits here until the first has ended."""
    success: tuple[str, str] | None = None
    """A refusal is not kept, since its cause may pass."""

    def followed_by(self, address: str, form: FormData) -> "Submission":
        """Itself, for a repeat. A form that does no harm twice has no `once` field, and is never one."""
        values = [(name, (v.filename, v.size) if isinstance(v, UploadFile) else v) for name, v in form.multi_items()]
        return self if form.get("once") and self.content == (address, values) else Submission((address, values))


def check_token(token: str) -> None:
    """Length alone would pass 1234567890123456 and abababababababab."""
    pairs = {first + second for first, second in pairwise(token.lower())}
    if len(token) < _TOKEN_LENGTH or sum(pair not in _USUAL for pair in pairs) < _UNUSUAL_PAIRS:
        raise SettingsError(
            'EVIDENCE_CONSOLE_TOKEN is too easy to guess, so the console stays off. Use {token_length} or more random characters, such as the output of: python -c "import secrets; print(secrets.token_urlsafe())"',
            token_length=_TOKEN_LENGTH,
        )


def same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


class TooManyGuessesError(EvidenceError):
    def __init__(self, seconds: int) -> None:
        super().__init__("Too many wrong tokens.", f"输错的次数太多了，请 {math.ceil(seconds / 60)} 分钟后再试")
        self.seconds = seconds


@dataclass
class Session:
    expires: int
    id: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notice: Notice = field(default_factory=Notice)
    latest: Submission = field(default_factory=Submission)


class Logins:
    """Sessions live in memory: a cookie says nothing about the token, and logging out or restarting ends it."""

    def __init__(self, tokens: Sequence[str]) -> None:
        for token in tokens:
            check_token(token)
        self._tokens = tokens
        self._sessions: dict[str, Session] = {}
        self._guesses: deque[tuple[int, str]] = deque()
        self._lock = threading.Lock()

    def log_in(self, token: str, address: str, now: int) -> Session:
        with self._lock:
            self._check_guesses(address, now)
            if not sum(same(token, expected) for expected in self._tokens):
                self._guesses.append((now, address))
                raise InputError("Wrong token.", "口令不对，请再核对一下")
            if len(self._sessions) >= _SESSIONS:
                del self._sessions[next(iter(self._sessions))]
            session = Session(now + SESSION_SECONDS)
            self._sessions[session.id] = session
            return session

    def session(self, session_id: str, now: int) -> Session | None:
        session = self._sessions.get(session_id)
        return session if session and now < session.expires else None

    def log_out(self, session: Session) -> None:
        with self._lock:
            self._sessions.pop(session.id, None)

    def _check_guesses(self, address: str, now: int) -> None:
        """The right token waits too, or the limit would not slow a search."""
        while self._guesses and self._guesses[0][0] <= now - GUESS_SECONDS:
            self._guesses.popleft()
        own = [time for time, guesser in self._guesses if guesser == address]
        if len(own) >= GUESSES_PER_ADDRESS:
            raise TooManyGuessesError(own[0] + GUESS_SECONDS - now)
        if len(self._guesses) >= GUESSES_IN_ALL:
            raise TooManyGuessesError(self._guesses[0][0] + GUESS_SECONDS - now)
