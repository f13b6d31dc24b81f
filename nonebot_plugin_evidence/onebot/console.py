"""Serve the console on the bot's own web server."""

import logging

from nonebot.drivers import Driver

from ..bilingual import say
from ..errors import SettingsError
from ..service.core import Service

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
            say(
                "The console needs DRIVER=~fastapi, so it stays off. `evidence console` works with any driver.",
                "控制台需要 DRIVER=~fastapi，所以没有开启。`evidence console` 不挑驱动器。",
            )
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
