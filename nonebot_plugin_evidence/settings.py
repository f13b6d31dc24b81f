"""Every setting, with its default and its limits. `docs/configuration.md` describes them."""

import re
import unicodedata
from datetime import datetime
from decimal import Decimal
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import from_json

from .messages import from_library, language_in, say

MIN_PACKET_TOKENS = 200
MAX_PACKET_TOKENS = 200_000
MAX_WINDOW_HOURS = 24 * 366 * 30
SQLITE_FILE = "memory.db"
TOKEN_FILE = "onebot-token"
PREFIX = "evidence_"
DEFAULT_CRON = "0 3 * * *"
_HIGHEST_PRICE = 10_000
# http://localhost:11434/v1, postgresql://user:password@127.0.0.1/name
_LOOPBACK_HOST = re.compile(r"^([\w+]+://(?:[^/]*@)?)(?:127\.0\.0\.1|localhost|\[::1\])(?=[:/]|$)", re.IGNORECASE)


def _listed(value: object) -> list[str]:
    """Accept `1,2`, `1，2`, `1 2` and `[1, "2"]` alike."""
    if isinstance(value, list | tuple | set | frozenset):
        return [str(item) for item in value]
    return re.findall(r"""[^\s,，、;；"'\[\]]+""", str(value))


def _numbers(value: object) -> list[str]:
    items = _listed(value)
    if not all(item.isascii() and item.isdigit() for item in items):
        raise ValueError(say("expected QQ numbers separated by commas"))
    return items


def _hosts(value: object) -> list[str]:
    hosts = [host.lower() for host in _listed(value)]
    if any("://" in host for host in hosts):
        raise ValueError(say("expected host names, addresses or networks such as 172.18.0.0/16, not URLs"))
    return hosts


def _json(value: object) -> object:
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(say("not valid JSON ({error})", error=error)) from None


def _yuan(value: object) -> Decimal | None:
    """Accept `2`, `.5`, `￥2`, `2元`, `2 RMB`, `1,000` and `2元/百万tokens` alike."""
    if value is None:
        return None
    written = f"{Decimal(str(value)):f}" if isinstance(value, float) else str(value)
    text = "".join(unicodedata.normalize("NFKC", written).lower().replace("。", ".").split())
    text = re.sub(r"^(?:¥|rmb|cny)|(?:元|块钱?|¥|rmb|cny|yuan)?(?:[/每](?:百万|1?m)(?:tokens?)?)?$", "", text)
    if not re.fullmatch(r"(?:[0-9]{1,9}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,2}|(?=\.))(?:\.[0-9]{1,6})?", text):
        raise ValueError(say("expected an amount in yuan with six decimals at most, such as 2, 0.5 or 2元"))
    return Decimal(text.replace(",", ""))


QQNumbers = Annotated[frozenset[str], BeforeValidator(_numbers)]
Yuan = Annotated[Decimal | None, BeforeValidator(_yuan)]


class Prices(NamedTuple):
    """In yuan per million tokens."""

    input: Decimal
    cached: Decimal
    output: Decimal


class GatewayAccess(NamedTuple):
    """The settings of NoneBot and its adapter that decide who can send events."""

    host: str
    token: SecretStr
    secret: SecretStr


class Settings(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: PREFIX + name, populate_by_name=True, frozen=True, hide_input_in_errors=True
    )

    localhost: str = ""
    data_dir: Path | None = None
    database_url: SecretStr | None = None
    groups: QQNumbers = frozenset()
    ignore_users: QQNumbers = frozenset()
    timezone: str = "Asia/Shanghai"
    language: str = "auto"
    shard_bytes: ByteSize = Field(default=ByteSize(8 * 2**20), ge=256, le=64 * 2**20)

    dream_cron: str = DEFAULT_CRON
    dream_concurrency: int = Field(default=2, ge=1, le=16)
    window_hours: int = Field(default=72, ge=1, le=MAX_WINDOW_HOURS)
    packet_tokens: int = Field(default=4000, ge=MIN_PACKET_TOKENS, le=MAX_PACKET_TOKENS)
    packets_per_run: int = Field(default=10, ge=1, le=10_000)
    daily_tokens: int = Field(default=2_000_000, ge=0)
    group_daily_tokens: int = Field(default=300_000, ge=0)

    backfill_messages: int = Field(default=3000, ge=0, le=50_000)
    file_max_bytes: ByteSize = Field(default=ByteSize(50 * 2**20), ge=0, le=2**31)
    file_quota_bytes: ByteSize = Field(default=ByteSize(2 * 2**30), ge=0)
    file_private_hosts: Annotated[tuple[str, ...], BeforeValidator(_hosts)] = ()
    read_media: bool = True
    pictures_per_day: int = Field(default=100, ge=0, le=2000)
    packet_days: int = Field(default=30, ge=1)
    source_map_days: int = Field(default=7, ge=1)
    journal_days: int = Field(default=0, ge=0, le=36_500)

    private_chats: bool = False
    plain_talk: bool | None = None
    ask_on_mention: bool = False
    ask_tokens: int = Field(default=4000, ge=2000, le=100_000)
    ask_shares: Annotated[tuple[int, int, int, int, int], BeforeValidator(_listed)] = (10, 15, 25, 40, 10)
    ask_summary_turns: int = Field(default=6, ge=3, le=30)
    ask_idle_minutes: int = Field(default=60, ge=1)
    ask_cooldown: int = Field(default=10, ge=0)
    ask_daily_percent: int = Field(default=30, ge=0, le=100)
    ask_member_percent: int = Field(default=30, ge=1, le=100)
    commands_per_minute: int = Field(default=30, ge=0, le=10_000)
    send_interval: float = Field(default=1, ge=0, le=30)

    console_token: SecretStr | None = None
    card_font: Path | None = None
    digest_cron: str = "30 8 * * *"

    llm_base_url: str = ""
    llm_api_key: SecretStr = SecretStr("")
    llm_model: str = ""
    llm_fast_model: str = ""
    llm_timeout: float = Field(default=180, gt=0, le=3600)
    llm_max_tokens: int = Field(default=4096, ge=64, le=200_000)
    llm_extra_body: Annotated[dict[str, Any], BeforeValidator(_json)] = {}
    llm_proxy: SecretStr | None = None

    price_input: Yuan = None
    price_cached: Yuan = None
    price_output: Yuan = None
    fast_price_input: Yuan = None
    fast_price_cached: Yuan = None
    fast_price_output: Yuan = None
    monthly_yuan: Yuan = None

    _access: GatewayAccess | None = PrivateAttr(default=None)

    @property
    def access(self) -> GatewayAccess | None:
        """None for settings that were not read from a bot's configuration."""
        return self._access

    def with_access(self, access: GatewayAccess) -> "Settings":
        copy = self.model_copy()
        copy._access = access
        return copy

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def has_prices(self) -> bool:
        return self.price_input is not None

    def prices(self, model: str = "") -> Prices | None:
        """The main model's, unless this is the fast model and it has its own."""
        fresh, cached, output = self.price_input, self.price_cached, self.price_output
        if model and model == self.llm_fast_model != self.llm_model and self.fast_price_input is not None:
            fresh, cached, output = self.fast_price_input, self.fast_price_cached, self.fast_price_output
        if fresh is None or output is None:
            return None
        return Prices(fresh, fresh if cached is None else cached, output)

    def covers(self, group: str) -> bool:
        return not self.groups or group in self.groups

    @field_validator("data_dir", "card_font")
    @classmethod
    def _usable_path(cls, path: Path | None) -> Path | None:
        if path and re.search(r"[\x00-\x1f]", str(path)):
            raise ValueError(say("backslashes inside double quotes are escapes; remove the quotes or use /"))
        return path and path.expanduser()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(say("{name!r} is not a time zone; use a name such as Asia/Shanghai", name=name)) from None
        return name

    @field_validator("language")
    @classmethod
    def _spoken(cls, name: str) -> str:
        if name.lower() != "auto" and not language_in(name):
            raise ValueError(say("expected zh, en or auto"))
        return name

    @field_validator("dream_cron", "digest_cron")
    @classmethod
    def _valid_cron(cls, cron: str) -> str:
        if len(cron.split()) != 5:
            raise ValueError(say("expected five cron fields, such as {default_cron}", default_cron=DEFAULT_CRON))
        # APScheduler's spellings: `last` for a month's last day, and Sunday at the end of a range, as in sat-sun.
        cron = re.sub(r"(?i)\blast\b", "L", re.sub(r"(?i)(?<!sun)-sun\b", "-7", cron))
        minute, hour, day, month, weekday = cron.split()
        try:
            # The day and the month are checked apart: a date that never comes is a way to switch a job off.
            for fields in (f"{minute} {hour} {day} * {weekday}", f"* * * {month} *"):
                CronSim(fields, datetime.now(ZoneInfo("UTC")))
        except CronSimError as error:
            raise ValueError(
                say(
                    "{cause}; expected five cron fields, such as {default_cron}",
                    cause=from_library(str(error).lower()),
                    default_cron=DEFAULT_CRON,
                )
            ) from None
        return cron

    @field_validator("ask_shares")
    @classmethod
    def _whole_budget(cls, shares: tuple[int, ...]) -> tuple[int, ...]:
        if sum(shares) != 100 or min(shares) < 1:
            raise ValueError(say("expected five percentages that add up to 100, such as 10,15,25,40,10"))
        return shares

    @field_validator("database_url", "llm_base_url", "llm_proxy", mode="before")
    @classmethod
    def _on_the_host(cls, url: object, info: ValidationInfo) -> object:
        """In a container, 127.0.0.1 names the container, and whoever wrote it meant the machine."""
        host = info.data.get("localhost")
        return _LOOPBACK_HOST.sub(lambda found: found[1] + host, url) if host and isinstance(url, str) else url

    @field_validator("llm_proxy")
    @classmethod
    def _http_proxy(cls, proxy: SecretStr | None) -> SecretStr | None:
        if proxy and urlsplit(proxy.get_secret_value()).scheme not in ("http", "https"):
            raise ValueError(say("expected an HTTP proxy such as http://127.0.0.1:7890"))
        return proxy

    @field_validator("llm_base_url")
    @classmethod
    def _http_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
            raise ValueError(say("expected an address such as https://api.deepseek.com/v1"))
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("llm_api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]*", key.get_secret_value()):
            raise ValueError(say("the key holds a space or a non-ASCII character; copy it again"))
        return key

    @model_validator(mode="after")
    def _whole_endpoint(self) -> "Settings":
        if self.llm_base_url and not self.llm_model:
            raise ValueError(say("EVIDENCE_LLM_BASE_URL is set, so EVIDENCE_LLM_MODEL is needed too"))
        if not self.llm_base_url and (self.llm_model or self.llm_api_key.get_secret_value()):
            raise ValueError(say("a model or key is set, so EVIDENCE_LLM_BASE_URL is needed too"))
        return self

    @model_validator(mode="after")
    def _whole_prices(self) -> "Settings":
        given = [name for name, value in self if isinstance(value, Decimal)]
        for name in given:
            needed = ["price_input", "price_output"]
            needed += ["fast_price_input", "fast_price_output"] if name.startswith("fast_") else []
            if missing := [(PREFIX + other).upper() for other in needed if other not in given]:
                one, others = (PREFIX + name).upper(), say(" and ").join(missing)
                raise ValueError(say("{one} is set, so set {others} too", one=one, others=others))
        for model in (self.llm_model, self.llm_fast_model):
            if (prices := self.prices(model)) and prices.cached > prices.input:
                raise ValueError(say("the price of cached input is above that of input; are the two swapped?"))
            if prices and max(prices) > _HIGHEST_PRICE:
                raise ValueError(
                    say(
                        "a price is above {highest_price:,}; prices are in yuan per million tokens",
                        highest_price=_HIGHEST_PRICE,
                    )
                )
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def next_fire(cron: str, zone: ZoneInfo, after: int) -> int | None:
    """None for a date that never comes, such as 30 February."""
    try:
        fires = (int(fire.timestamp()) for fire in CronSim(cron, datetime.fromtimestamp(after, zone)))
        # In the hour that repeats when summer time ends, the first may already have passed.
        return next((fire for fire in fires if fire > after), None)
    except CronSimError:
        return None
