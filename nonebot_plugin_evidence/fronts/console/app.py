"""The console as an ASGI application: logging in, and the checks that every request passes."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from ...errors import EvidenceError, InputError
from ...search import retrieval
from ...service.core import Service
from ...service.imports import MAX_MEGABYTES, Imports, too_large
from .access import SESSION_SECONDS, Logins, RepeatedError, TooManyGuessesError, same
from .context import Ctx, PageContext, Text
from .pages import facts, groups, importing, messages, runs
from .rendering import templates

PATH = "/evidence"
MAX_FORM_BYTES = 16_384
# The types are written out because Windows' registry may call a script text/plain.
_ASSETS = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_OPEN_PATHS = {"/login", *(f"/static/{name}" for name in _ASSETS)}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # With no-referrer, a form would not name its origin.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
log = logging.getLogger(__name__)
open_router = APIRouter()
router = APIRouter()


def create_console(service: Service, tokens: Sequence[str]) -> FastAPI:
    """An application to mount at PATH. Any of the tokens logs in; a weak one raises SettingsError."""
    app = FastAPI(openapi_url=None)
    app.state.service, app.state.logins, app.state.imports = service, Logins(tokens), Imports(service)
    app.middleware("http")(_guard)
    app.exception_handler(HTTPException)(_explain_status)
    app.exception_handler(RequestValidationError)(_explain_parameters)
    app.exception_handler(RepeatedError)(_answer_again)
    app.get("/static/{name}")(_asset)
    app.include_router(open_router)
    for closed in (router, facts.router, groups.router, importing.router, messages.router, runs.router):
        app.include_router(closed, dependencies=[Depends(_check_form)])
    return app


def preload() -> None:
    """Do at the start what would slow the first requests. It blocks."""
    for name in templates.list_templates():
        templates.get_template(name)
    retrieval.preload()


async def _guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    ctx = PageContext(request)
    try:
        response = _rejection(ctx) or await call_next(request)
    except InputError as error:
        response = ctx.refuse(404, error.chinese)
    except EvidenceError as error:
        log.error("The console could not answer: %s", error)
        response = ctx.refuse(503, error.chinese)
    except Exception:
        log.exception("A page of the console crashed")
        response = ctx.refuse(500, "出了点问题，详情请看日志")
    if location := response.headers.get("location"):
        # Behind a proxy, the scheme and host that this server sees may not be the browser's.
        response.headers["location"] = urlsplit(location)._replace(scheme="", netloc="").geturl()
    response.headers.update({name: value for name, value in _HEADERS.items() if name not in response.headers})
    return response


def _rejection(ctx: PageContext) -> Response | None:
    """Runs before any route and before a body is read, so a new page is closed unless it is listed as open."""
    request = ctx.request
    if "\0" in ctx.path:  # PostgreSQL cannot even look for it.
        return ctx.refuse(404, "没有这个页面")
    is_anonymous = not ctx.session and ctx.path not in _OPEN_PATHS
    if request.method in ("GET", "HEAD"):
        wanted = "" if ctx.path == "/" else "?" + urlencode({"then": ctx.path})
        return ctx.go("/login" + wanted) if is_anonymous else None
    if is_anonymous and ctx.path == "/logout":
        return ctx.go("/login")
    if is_anonymous:
        return ctx.refuse(403, "登录已经过期，这次操作没有执行")
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return ctx.refuse(403, "这个请求来自别的网站，没有执行")
    is_upload = ctx.path == "/import"
    room = MAX_FORM_BYTES + is_upload * MAX_MEGABYTES * 2**20
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > room:
        return ctx.refuse(413, too_large().chinese if is_upload else "提交的内容太长了")
    return None


async def _check_form(ctx: Ctx) -> AsyncIterator[None]:
    """Every form of the operator's passes here: it must be this session's, and a repeat is not carried out again."""
    if ctx.request.method == "GET":
        yield
        return
    ctx.form = await ctx.request.form()
    if not (ctx.session and same(str(ctx.form.get("csrf", "")), ctx.session.csrf)):
        raise HTTPException(403, "页面已经失效，这次操作没有执行，请刷新后再试")
    ctx.submission = ctx.session.latest = ctx.session.latest.followed_by(str(ctx.request.url), ctx.form)
    async with ctx.submission.turn:
        if ctx.submission.success:
            raise RepeatedError(*ctx.submission.success)
        yield


def _answer_again(request: Request, repeated: RepeatedError) -> Response:
    return PageContext(request).succeeded(*repeated.args)


def _asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    path = Path(__file__).with_name("static") / name
    return FileResponse(path, media_type=_ASSETS[name], headers={"Cache-Control": "max-age=600"})


def _explain_status(request: Request, error: HTTPException) -> Response:
    is_stock = error.detail == HTTPStatus(error.status_code).phrase
    return PageContext(request).refuse(error.status_code, "没有这个页面" if is_stock else error.detail)


def _explain_parameters(request: Request, _error: RequestValidationError) -> Response:
    return PageContext(request).refuse(400, "链接或表单里有不对的参数")


@open_router.get("/login")
def login_form(ctx: Ctx, then: str = "/") -> Response:
    return ctx.show("login", then=then, problem="")


@open_router.post("/login")
def log_in(ctx: Ctx, token: Text = "", then: Text = "/") -> Response:
    client = ctx.request.client
    try:
        session = ctx.logins.log_in(token.strip(), client.host if client else "", ctx.now)
    except InputError as error:
        return ctx.show("login", 401, then=then, problem=error.chinese)
    except TooManyGuessesError as error:
        response = ctx.show("login", 429, then=then, problem=error.chinese)
        response.headers["Retry-After"] = str(error.seconds)
        return response
    response = ctx.go("/" + then.lstrip("/"))
    # A proxy that ends TLS may not say so, but the browser does.
    is_secure = ctx.request.url.scheme == "https" or ctx.request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        ctx.cookie, session.id, SESSION_SECONDS, path=ctx.root, secure=is_secure, httponly=True, samesite="strict"
    )
    return response


@router.post("/logout")
def log_out(ctx: Ctx) -> Response:
    assert ctx.session
    ctx.logins.log_out(ctx.session)
    response = ctx.go("/login")
    response.delete_cookie(ctx.cookie, ctx.root)
    return response
