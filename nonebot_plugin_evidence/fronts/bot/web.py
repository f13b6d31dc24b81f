"""Serve the console, MCP and the health check on the bot's own web server."""

import logging

from nonebot.drivers import URL, ASGIMixin, Driver, HTTPServerSetup, Request, Response
from starlette.applications import Starlette

from ...errors import EvidenceError, SettingsError
from ...messages import say
from ...service.core import Service
from ...service.liveness import Liveness
from ..mcp import PATH as MCP_PATH
from ..mcp.endpoint import McpEndpoint, load_server
from ..mcp.keys import Keys

HEALTH_PATH = "/healthz"
log = logging.getLogger(__name__)


def mount_console(driver: Driver, service: Service) -> None:
    """The bot goes on without a console that cannot start."""
    if not (token := service.settings.console_token):
        return
    # A bot without a console does not pay for these imports.
    from fastapi import FastAPI
    from fastapi.responses import RedirectResponse

    from ..console.app import PATH, create_console, preload

    if not isinstance(server := getattr(driver, "server_app", None), FastAPI):
        log.warning(
            say("The console needs DRIVER=~fastapi, so it stays off. `evidence console` works with any driver.")
        )
        return
    try:
        server.mount(PATH, create_console(service, [token.get_secret_value()]))
    except SettingsError as error:
        log.error("%s", error)
    else:
        # The server's own redirect names its host, which is wrong behind a proxy.
        server.add_api_route(PATH, lambda: RedirectResponse(f"{PATH}/"), include_in_schema=False)
        driver.on_startup(preload)  # NoneBot runs it in a thread.
        log.info("The console is at %s/ on port %s", PATH, driver.config.port)


def mount_mcp(driver: Driver, service: Service) -> None:
    """Before the console, whose path holds this one. It is always there, so that a first key needs no restart."""
    server = getattr(driver, "server_app", None)
    if isinstance(server, Starlette):
        endpoint = McpEndpoint(service)
        for path in (MCP_PATH, f"{MCP_PATH}/"):  # A redirect would name the wrong host behind a proxy.
            server.router.add_route(path, endpoint, include_in_schema=False)  # type: ignore[arg-type]

    @driver.on_startup
    def prepare() -> None:
        """NoneBot runs this in a thread."""
        try:
            if not Keys(service.workspace.folder).all():
                return
            load_server()
        except EvidenceError as error:
            log.error("%s", error)
            return
        if isinstance(server, Starlette):
            log.info(say("MCP is at %s on port %s"), MCP_PATH, driver.config.port)
        else:
            log.warning(
                say("MCP over HTTP needs DRIVER=~fastapi, so it stays off. `evidence mcp` works with any driver.")
            )


def serve_health_check(driver: Driver, service: Service) -> None:
    """For a container engine or a monitor. It needs no token, so the cause goes only to the log."""
    liveness = Liveness(service)

    async def answer(_request: Request) -> Response:
        return Response(200, content="ok") if await liveness.is_well() else Response(503, content="failing")

    if isinstance(driver, ASGIMixin):
        driver.setup_http_server(HTTPServerSetup(URL(HEALTH_PATH), "GET", "evidence_health", answer))
        # A line every half minute would bury the rest of the log.
        logging.getLogger("uvicorn.access").addFilter(lambda record: HEALTH_PATH not in (record.args or ()))
