"""Serve MCP on the bot's own web server."""

import logging

from nonebot.drivers import Driver
from starlette.applications import Starlette

from ..bilingual import say
from ..errors import EvidenceError
from ..mcp import PATH
from ..mcp.endpoint import Endpoint, load_server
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
            log.info(say("MCP is at %s on port %s", "MCP 的路径是 %s，端口 %s"), PATH, driver.config.port)
        else:
            log.warning(
                say(
                    "MCP over HTTP needs DRIVER=~fastapi, so it stays off. `evidence mcp` works with any driver.",
                    "通过 HTTP 提供 MCP 需要 DRIVER=~fastapi，所以没有开启。`evidence mcp` 不限驱动器。",
                )
            )
