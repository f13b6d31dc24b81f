"""`GET /healthz`, for a container engine or a monitor. It needs no token, so the cause goes only to the log."""

import logging

from nonebot.drivers import URL, ASGIMixin, Driver, HTTPServerSetup, Request, Response

from ..service.core import Service
from ..service.liveness import Liveness

PATH = "/healthz"


def serve_health_check(driver: Driver, service: Service) -> None:
    liveness = Liveness(service)

    async def answer(_request: Request) -> Response:
        return Response(200, content="ok") if await liveness.is_well() else Response(503, content="failing")

    if isinstance(driver, ASGIMixin):
        driver.setup_http_server(HTTPServerSetup(URL(PATH), "GET", "evidence_health", answer))
        # A line every half minute would bury the rest of the log.
        logging.getLogger("uvicorn.access").addFilter(lambda record: PATH not in (record.args or ()))
