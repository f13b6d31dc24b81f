"""Logging in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from ....errors import InputError
from ..access import SESSION_SECONDS, TooManyGuessesError
from ..context import Ctx

open_router = APIRouter()
router = APIRouter()


@open_router.get("/login")
def login_form(ctx: Ctx, then: str = "/") -> Response:
    return ctx.show("login", then=then, problem="")


@open_router.post("/login")
def log_in(ctx: Ctx, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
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
