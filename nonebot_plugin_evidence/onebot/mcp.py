"""Serve MCP on the bot's own web server."""

import logging

from nonebot.drivers import Driver
from starlette.applications import Starlette

from ..errors import EvidenceError
from ..mcp import PATH, require_sdk
from ..mcp.endpoint import Endpoint
from ..mcp.keys import Keys
from ..service.core import Service

log = logging.getLogger(__name__)


def mount_mcp(driver: Driver, service: Service) -> None:
    """Before the console, whose path holds this one. It is always there, so that a first key needs no restart."""
    server = getattr(driver, "server_app", None)
    if isinstance(server, Starlette):
        endpoint = Endpoint(service)
        for path in (PATH, f"{PATH}/"):  # A redirect would name the wrong host behind a proxy.
            server.router.add_route(path, endpoint, include_in_schema=False)  # type: ignore[arg-type]

    @driver.on_startup
    def report() -> None:
        """NoneBot runs this in a thread."""
        try:
            if not Keys(service.workspace.folder).all():
                return
            require_sdk()
        except EvidenceError as error:
            log.error("%s", error)
            return
        if isinstance(server, Starlette):
            log.info("MCP is at %s on port %s", PATH, driver.config.port)
        else:
            log.warning("MCP over HTTP needs DRIVER=~fastapi, so it stays off. `evidence mcp` works with any driver.")
