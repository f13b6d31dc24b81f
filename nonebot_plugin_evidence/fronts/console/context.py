"""What a page is given: the request, the workspace, the time, ways to answer, and paging."""

import math
from collections.abc import Callable, Iterable, Sized
from datetime import datetime
from itertools import islice
from typing import Annotated, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Form, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from ...errors import BusyError, EvidenceError, InputError
from ...memory.workspace import Group
from ...service.core import Service
from ...service.imports import Imports
from .access import Logins, Notice, Submission
from .rendering import templates

T = TypeVar("T")
PAGE_SIZE = 24
Text = Annotated[str, Form()]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class PageContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.workspace = self.service.workspace
        self.logins: Logins = request.app.state.logins
        self.imports: Imports = request.app.state.imports
        self.now = self.service.clock()
        self.settings = self.workspace.settings
        self.today = self.workspace.today(self.now)
        self.moment = datetime.fromtimestamp(self.now, self.workspace.settings.zone)
        self.root: str = request.scope["root_path"]
        self.path: str = request.scope["path"].removeprefix(self.root)
        # Browsers share cookies among ports, and `evidence console` may run beside the bot's console.
        self.cookie = f"evidence_{request.url.port or 'session'}"
        self.session = self.logins.session(request.cookies.get(self.cookie, ""), self.now)
        self.form, self.submission = FormData(), Submission()

    def show(
        self, template: str, status: int = 200, *, group: Group | None = None, refresh: bool = False, **values: object
    ) -> Response:
        """With `refresh`, the browser loads the page again every few seconds."""
        shared: dict[str, object] = {"ctx": self, "root": self.root, "group": group, "notice": Notice()}
        if group:
            shared |= {"home": f"{self.root}/groups/{group.id}", "roster": group.journal.roster()}
        if self.session:
            shared["notice"], self.session.notice = self.session.notice, Notice()
        page = templates.get_template(f"{template}.html").render(shared | values)
        return HTMLResponse(page, status, {"Refresh": "2"} if refresh else None)

    def refuse(self, status: int, reason: str) -> Response:
        return self.show("error", status, code=status, reason=reason)

    def go(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)

    def change(self, work: Callable[[], object], done: str, then: str, back: str = "") -> Response:
        """Make a change, and say on the page `then` how it went. A refusal leads to `back`, if that is another page."""
        try:
            work()
        except (InputError, BusyError) as error:
            return self.refused(error, back or then)
        return self.succeeded(done, then)

    def succeeded(self, done: str, then: str) -> Response:
        assert self.session
        self.submission.success = done, then
        self.session.notice = Notice(done)
        return self.go(then)

    def refused(self, error: EvidenceError, then: str) -> Response:
        assert self.session
        typed = FormData([(name, value) for name, value in self.form.items() if isinstance(value, str)])
        self.session.notice = Notice(error.chinese, True, typed)
        return self.go(then)

    def with_query(self, **changed: object) -> str:
        """A link to this page with some parameters changed."""
        return "?" + urlencode({**self.request.query_params, **changed})


Ctx = Annotated[PageContext, Depends(PageContext)]


async def _recorded_group(ctx: Ctx, group_id: str) -> Group:
    try:
        return await ctx.service.recorded_group(group_id)
    except InputError as error:
        raise HTTPException(404, error.chinese) from None


InGroup = Annotated[Group, Depends(_recorded_group)]


class Page(Generic[T]):
    """A lazy source is read no further than the page, so its total stays unknown."""

    def __init__(self, source: Iterable[T], number: int, size: int = PAGE_SIZE) -> None:
        self.total = len(source) if isinstance(source, Sized) else None
        self.last = None if self.total is None else max(math.ceil(self.total / size), 1)
        self.number = min(number, self.last or number)
        start = (self.number - 1) * size
        found = list(islice(source, start, start + size + 1))
        self.items, self.has_more = found[:size], len(found) > size


def check_member(group: Group, member: str) -> str:
    roster = group.journal.roster()
    if member not in roster.members or roster.is_erased(member):
        raise HTTPException(404, "这个群里没有这位成员")
    return member
