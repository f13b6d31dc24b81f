"""`evidence console`: the console alone, for this machine only."""

import secrets
import signal
import socket
from contextlib import suppress
from typing import Annotated

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route
from typer import Option

from ...errors import InputError
from ...memory.workspace import Workspace
from ...service.core import Service
from ..console.app import PATH, create_console, preload
from .common import tell, workspace

_HOST = "127.0.0.1"


def run_console(port: Annotated[int, Option(min=0, max=65_535, metavar="N", help="0 is any free port.")] = 0) -> None:
    with workspace() as opened:
        serve(opened, port)


def serve(opened: Workspace, port: int = 0) -> None:
    """Until interrupted. The link's token ends with the process, so the configured one is never printed."""
    made_up, configured = secrets.token_urlsafe(), opened.settings.console_token
    console = create_console(Service(opened), [made_up, *([configured.get_secret_value()] if configured else [])])
    site = Starlette(
        routes=[Route("/", RedirectResponse(f"{PATH}/")), Mount(PATH, console)],
        # A web page can point its own name at loopback, but its requests still carry that name.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])],
    )
    server = uvicorn.Server(uvicorn.Config(site, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=5))
    # Ending as Ctrl+C does lets the callers close the database and remove the demo's folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        preload()
        tell(f"The console of {opened.folder} is open on this machine. Log in with this link; Ctrl+C stops it.")
        # A browser sends no fragment, so the token reaches no log.
        print(f"http://{_HOST}:{listener.getsockname()[1]}{PATH}/login#token={made_up}", flush=True)
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        error.strerror = str(error.strerror).partition(" (while")[0].rstrip(".")
        raise InputError("Cannot listen on port {port}: {cause}. Try another --port.", port=port, cause=error) from None
