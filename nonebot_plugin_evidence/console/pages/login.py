"""Logging in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from ...errors import InputError
from ..access import SESSION_SECONDS, TooManyGuessesError
from ..visit import Visiting

open_router = APIRouter()
router = APIRouter()


@open_router.get("/login")
def login_form(visit: Visiting, then: str = "/") -> Response:
    return visit.show("login", then=then, problem="")


@open_router.post("/login")
def log_in(visit: Visiting, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    client = visit.request.client
    try:
        session = visit.logins.log_in(token.strip(), client.host if client else "", visit.now)
    except InputError as error:
        return visit.show("login", 401, then=then, problem=error.chinese)
    except TooManyGuessesError as error:
        response = visit.show("login", 429, then=then, problem=error.chinese)
        response.headers["Retry-After"] = str(error.seconds)
        return response
    response = visit.go("/" + then.lstrip("/"))
    # A proxy that ends TLS may not say so, but the browser does.
    is_secure = visit.request.url.scheme == "https" or visit.request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        visit.cookie, session.id, SESSION_SECONDS, path=visit.root, secure=is_secure, httponly=True, samesite="strict"
    )
    return response


@router.post("/logout")
def log_out(visit: Visiting) -> Response:
    assert visit.session
    visit.logins.log_out(visit.session)
    response = visit.go("/login")
    response.delete_cookie(visit.cookie, visit.root)
    return response
