"""What model calls used, and how that is worded: in tokens, and in yuan where prices are set."""

from dataclasses import astuple, dataclass, fields
from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal

from ..settings import Prices

PICOYUAN = 10**12
"""In one yuan. A price per million tokens has six decimals at most, so a token costs a whole number of them."""
_MILLION = 10**6


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of the input that the provider had cached."""
    estimated_tokens: int = 0
    """The part of all tokens that no provider reported."""
    priced_tokens: int = 0
    """The part of all tokens that `cost` covers. The rest were used while no prices were set."""
    cost: int = 0
    """In picoyuan, at the prices of each call's day."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def at(self, prices: Prices | None) -> "Usage":
        if not prices:
            return self
        fresh, cached = self.input_tokens - self.cached_tokens, self.cached_tokens
        cost = (fresh * prices.input + cached * prices.cached + self.output_tokens * prices.output) * _MILLION
        return Usage(self.input_tokens, self.output_tokens, cached, self.estimated_tokens, self.tokens, int(cost))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


USAGE_COUNTS = tuple(field.name for field in fields(Usage))


def yuan(picoyuan: int, *, round_up: bool = False) -> str:
    """¥12.50, ¥0.034, ¥0.00021: to the fen, or to two significant digits where that says more."""
    exact = Decimal(picoyuan) / PICOYUAN
    places = max(2, 1 - exact.adjusted()) if exact else 2
    rounded = exact.quantize(Decimal(10) ** -places, ROUND_CEILING if round_up else ROUND_HALF_UP)
    whole, _, decimals = f"{rounded:,f}".partition(".")
    return f"¥{whole}.{decimals.rstrip('0'):0<2}"


def figure(usage: Usage, *, english: bool = False) -> str:
    """¥0.034, 约 ¥0.034, or that none of it was priced."""
    if usage.tokens and not usage.priced_tokens:
        return "not priced" if english else "未计价"
    about = "about " if english else "约 "
    return (about if usage.estimated_tokens else "") + yuan(usage.cost)


def unpriced_note(usage: Usage, *, english: bool = False) -> str:
    """What the figure leaves out."""
    if not (usage.priced_tokens and (unpriced := usage.tokens - usage.priced_tokens)):
        return ""
    return f" plus {unpriced:,} tokens not priced" if english else f"，另有 {unpriced} tokens 未计价"


def money_text(usage: Usage, *, english: bool = False) -> str:
    return figure(usage, english=english) + unpriced_note(usage, english=english)


def estimate_note(usage: Usage, *, english: bool = False) -> str:
    if not usage.estimated_tokens:
        return ""
    return " (an estimate: some usage was not reported)" if english else "（含估算：有的调用没有报告用量）"


def cost_text(usage: Usage, in_yuan: bool, *, english: bool = False) -> str:
    """`2100 tokens`, or `2100 tokens，¥0.0048`."""
    parts = [f"{usage.tokens:,} tokens" if english else f"{usage.tokens} tokens"]
    if in_yuan:
        parts.append(money_text(usage, english=english))
    return (", " if english else "，").join(parts) + estimate_note(usage, english=english)


def bound_text(most: Usage, *, english: bool = False) -> str:
    """The same for the most that calls could cost, which is never rounded down."""
    parts = [f"{most.tokens:,} tokens" if english else f"{most.tokens} tokens"]
    if most.priced_tokens:
        parts.append(yuan(most.cost, round_up=True))
    return (", " if english else "，").join(parts)
