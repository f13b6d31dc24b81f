"""What a page is given: the request, the workspace, the time, and ways to answer."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ..errors import BusyError, InputError
from ..service.core import Service
from ..workspace import Group
from .access import Logins, Notice
from .rendering import templates


class PageVisit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.workspace = self.service.workspace
        self.logins: Logins = request.app.state.logins
        self.now = self.service.clock()
        self.settings = self.workspace.settings
        self.today = self.workspace.today(self.now)
        self.moment = datetime.fromtimestamp(self.now, self.workspace.settings.zone)
        self.root: str = request.scope["root_path"]
        self.path: str = request.scope["path"].removeprefix(self.root)
        # Browsers share cookies among ports, and `evidence console` may run beside the bot's console.
        self.cookie = f"evidence_{request.url.port or 'session'}"
        self.session = self.logins.session(request.cookies.get(self.cookie, ""), self.now)

    def show(self, template: str, status: int = 200, *, group: Group | None = None, **values: object) -> Response:
        shared: dict[str, object] = {"visit": self, "root": self.root, "group": group, "notice": Notice()}
        if group:
            shared |= {"home": f"{self.root}/groups/{group.id}", "roster": group.journal.roster()}
        if self.session:
            shared["notice"], self.session.notice = self.session.notice, Notice()
        return HTMLResponse(templates.get_template(f"{template}.html").render(shared | values), status)

    def refuse(self, status: int, reason: str) -> Response:
        return self.show("error", status, code=status, reason=reason)

    def go(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)

    def change(self, work: Callable[[], object], done: str, then: str, draft: str = "") -> Response:
        """Make a change, and say on the page `then` how it went."""
        assert self.session
        try:
            work()
            self.session.notice = Notice(done)
        except (InputError, BusyError) as error:
            self.session.notice = Notice(error.chinese, True, draft)
        return self.go(then)

    def with_query(self, **changed: object) -> str:
        """A link to this page with some parameters changed."""
        return "?" + urlencode({**self.request.query_params, **changed})


Visiting = Annotated[PageVisit, Depends(PageVisit)]


async def _recorded_group(visit: Visiting, group_id: str) -> Group:
    try:
        return await visit.service.recorded_group(group_id)
    except InputError as error:
        raise HTTPException(404, error.chinese) from None


InGroup = Annotated[Group, Depends(_recorded_group)]
