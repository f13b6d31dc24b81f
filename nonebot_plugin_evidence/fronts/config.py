"""Read settings the way NoneBot does, for the bot and the command line alike."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import nonebot
from nonebot.config import Config, DotEnvSettingsSource, Env
from nonebot.config import SettingsError as NoneBotSettingsError
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, create_model

from ..errors import SettingsError
from ..memory.workspace import Workspace
from ..messages import choose_language, from_library
from ..settings import PREFIX, GatewayAccess, Settings
from ..system.env_files import bad_lines, harmless_mistakes, lost_protections, refuse_dangerous

PLUGIN = "nonebot_plugin_evidence"
log = logging.getLogger(__name__)


class _Credentials(BaseModel):
    """As the OneBot adapter reads them. The command line does not pay for importing it."""

    model_config = ConfigDict(populate_by_name=True)
    onebot_access_token: Any = Field(default=None, alias="onebot_v11_access_token")
    onebot_secret: Any = Field(default=None, alias="onebot_v11_secret")


def read_config() -> Config:
    """What `nonebot.init()` would read from the working directory."""
    try:
        refuse_dangerous(bad_lines(Path(".env")))
        refuse_dangerous(bad_lines(second := Path(f".env.{Env().environment}")))
        return Config(_env_file=(".env", second))
    except NoneBotSettingsError as error:
        raise SettingsError(
            'Bad setting: {cause}. NoneBot expects JSON there, such as ["123456"].', cause=from_library(str(error))
        ) from None
    except ValidationError as error:
        raise _one_line(error) from None


def open_workspace(config: Config) -> Workspace:
    try:
        settings = _settings(config)
        return Workspace(settings, (settings.data_dir or _localstore_folder()).resolve(), env_files=_files(config))
    except ValidationError as error:
        raise _one_line(error) from None
    except NoneBotSettingsError as error:
        raise SettingsError("Bad setting: {cause}.", cause=from_library(str(error))) from None
    except UnicodeEncodeError:
        raise SettingsError("The system's locale cannot spell the data folder's name. Set PYTHONUTF8=1.") from None


def uses_milky(config: Config) -> bool:
    names = ("milky_clients", "milky_webhook")
    as_text: dict[str, Any] = dict.fromkeys(names, (str, ""))
    return any(map(_environment(create_model("Milky", **as_text), config).get, names))


def _environment(model: type[BaseModel], config: Config) -> dict[str, Any]:
    return DotEnvSettingsSource(model, config._env_file, "utf-8-sig", env_nested_delimiter="__")()


def _settings(config: Config) -> Settings:
    names = [PREFIX + name for name in Settings.model_fields]
    # NoneBot decodes values as JSON, which turns the model 4.10 into 4.1. Fields declared as text escape that.
    as_text: dict[str, Any] = dict.fromkeys(names, (str, ""))
    for path in _files(config):
        refuse_dangerous(bad_lines(path))
    written = _environment(create_model("Written", **as_text), config)
    # NoneBot holds the files' values, decoded. Any other value was passed to nonebot.init(), and outranks them.
    held = config.model_dump()
    values = written | {name: held[name] for name in names if name in held and not _same(held[name], written.get(name))}
    given = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    given = {name: given[name] for name in names if given.get(name) not in (None, "")}
    choose_language(str(given.get("evidence_language", "")))
    access = _access(config)
    credentials = {
        "ONEBOT_ACCESS_TOKEN": access.token.get_secret_value(),
        "ONEBOT_SECRET": access.secret.get_secret_value(),
    }
    in_effect = [*map(str.upper, given), *filter(credentials.get, credentials)]
    refuse_dangerous(lost_protections(_files(config), in_effect))
    settings = Settings.model_validate(given)
    if "evidence_groups" in given and not settings.groups:
        raise SettingsError(
            "Bad setting EVIDENCE_GROUPS: it names no group. List some, or remove it to record them all."
        )
    for mistake in harmless_mistakes(_files(config)):
        log.warning("%s", mistake.line)
    return settings.with_access(access)


def _same(held: object, written: str | None) -> bool:
    with suppress(ValueError):
        return held in (written, (written or "").strip()) or repr(held) == repr(json.loads(written or ""))
    return False


def _files(config: Config) -> list[Path]:
    files = config._env_file if isinstance(config._env_file, list | tuple) else [config._env_file]
    return [Path(file) for file in files if file]


def _access(config: Config) -> GatewayAccess:
    found = _Credentials.model_validate({**config.model_dump(), **_environment(_Credentials, config)})
    token, secret = (SecretStr(str(value or "")) for value in (found.onebot_access_token, found.onebot_secret))
    return GatewayAccess(str(config.host), token, secret)


def _localstore_folder() -> Path:
    try:
        nonebot.get_driver()
    except ValueError:  # The command line has none, and localstore reads its settings from one.
        nonebot.logger.disable("nonebot")
        nonebot.init(driver="~none")
    import nonebot_plugin_localstore as store

    # get_plugin_data_dir() would create the folder, and answers only a loaded plugin.
    return store.plugin_config.localstore_plugin_data_dir.get(PLUGIN, store.BASE_DATA_DIR / PLUGIN)


def _one_line(error: ValidationError) -> SettingsError:
    problem = error.errors()[0]
    cause = from_library(problem["msg"].removeprefix("Value error, "))
    if not problem["loc"]:
        return SettingsError("Bad setting: {cause}.", cause=cause)
    return SettingsError("Bad setting {name}: {cause}.", name=str(problem["loc"][0]).upper(), cause=cause)
