"""Start-up of the shipped `bot.py`: a process of our own, which never runs open."""

import logging
import secrets
import sys
from importlib.util import find_spec
from pathlib import Path

import nonebot
from nonebot.adapters.onebot.v11 import Adapter

from ...errors import EvidenceError, SettingsError, StorageError
from ...messages import fit_encoding, from_library, say
from ...settings import TOKEN_FILE
from ...system.disk import replace_file
from ...system.extras import install_command
from ...system.ownership import create_privately
from ..config import PLUGIN, open_workspace, read_config, uses_milky
from .credentials import CredentialCheck
from .quiet_log import keep_chat_out_of_the_log


def prepare() -> None:
    """All that comes before `nonebot.run()`. A mistake ends the process with one line."""
    create_privately()
    fit_encoding(sys.stdout)
    fit_encoding(sys.stderr)
    try:
        folder, has_milky = _init_quietly()
        if has_milky:
            _add_milky()
        nonebot.get_driver().register_adapter(Adapter)
        _require_token(nonebot.get_adapter(Adapter), folder / TOKEN_FILE, is_wanted=not has_milky)
    except EvidenceError as error:
        sys.exit(say("Error: {error}", error=error))
    except ValueError as error:
        cause = " ".join(str(error).splitlines()[:2])
        sys.exit(say("Error: A setting of NoneBot's own is wrong: {cause}", cause=from_library(cause)))
    CredentialCheck.turns_strangers_away = True
    for name in (PLUGIN, "nonebot_plugin_localstore"):
        sys.modules.pop(name, None)  # NoneBot takes a package for a plugin only if it runs the import itself.
    if not nonebot.load_plugin(PLUGIN):
        sys.exit(say("Error: The plugin did not load. The last line above says why."))
    keep_chat_out_of_the_log()
    _add_health_check()


def _add_health_check() -> None:
    """Only here: someone else's bot gets no open route that it did not ask for."""
    from .plugin import driver, service
    from .web import serve_health_check

    serve_health_check(driver, service)


def _add_milky() -> None:
    from ...gateway.milky.adapter import TolerantAdapter

    nonebot.get_driver().register_adapter(TolerantAdapter)
    webhook = nonebot.get_adapter(TolerantAdapter).milky_config.milky_webhook
    if webhook and not webhook.access_token:
        raise SettingsError(
            "MILKY_WEBHOOK has no access_token, so anyone could send events. Set one here and in the gateway."
        )


def _with_clients(driver: str) -> str:
    """With Milky it is the bot that dials, and NoneBot's default driver cannot."""
    if not find_spec("nonebot.adapters.milky"):
        command = install_command("milky")
        raise SettingsError("Milky needs its extra. Run: {command}", command=command)
    return "+".join(
        [driver, *(name for name in ("~httpx", "~websockets") if name not in driver and "~aiohttp" not in driver)]
    )


def _init_quietly() -> tuple[Path, bool]:
    """Returns the data folder, and whether Milky is set up.

    NoneBot would bury a bad setting in its log. Warnings wait for the plugin to load.
    """
    logging.disable(logging.WARNING)
    nonebot.logger.disable("nonebot")
    try:
        config = read_config()
        has_milky = uses_milky(config)
        nonebot.init(driver=_with_clients(config.driver) if has_milky else config.driver)
        workspace = open_workspace(config)
        # No other plugin is here to answer a mention, unless the operator has said what becomes of those.
        if not workspace.settings.model_fields_set & {"plain_talk", "ask_on_mention"}:
            nonebot.get_driver().config.evidence_plain_talk = True  # type: ignore[attr-defined]
        return workspace.folder, has_milky
    finally:
        logging.disable(logging.NOTSET)
        nonebot.logger.enable("nonebot")


def _require_token(adapter: Adapter, file: Path, *, is_wanted: bool) -> None:
    """It guards OneBot's paths even where nobody means to use them."""
    if adapter.onebot_config.onebot_access_token:
        return
    token = adapter.onebot_config.onebot_access_token = _kept_token(file)
    host = "127.0.0.1" if adapter.config.host.is_unspecified else str(adapter.config.host)
    address = f"[{host}]" if ":" in host else host
    advice = say(
        "ONEBOT_ACCESS_TOKEN is not set, so the bot uses its own token, kept in {file}.\nPaste these into the gateway's WebSocket client:",
        file=file,
    )
    if is_wanted:
        print(f"{advice}\n  URL:   ws://{address}:{adapter.config.port}/onebot/v11/ws\n  Token: {token}", flush=True)


def _kept_token(file: Path) -> str:
    try:
        if file.exists() and (token := file.read_text("ascii", "ignore").strip()):
            return token
        token = secrets.token_hex(16)
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, f"{token}\n".encode())
    except OSError as error:
        raise StorageError(
            "Cannot keep a token in {file}: {error}. Set ONEBOT_ACCESS_TOKEN.", file=file, error=error
        ) from error
    return token
