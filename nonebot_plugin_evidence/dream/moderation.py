"""Find the rows that a provider's moderation refuses. Its error never names them."""

from collections.abc import Awaitable, Callable

MAX_PROBES = 10
"""Providers lock accounts that keep sending refused text."""


async def refused_rows(numbers: list[int], passes: Callable[[list[int]], Awaitable[bool]]) -> list[int] | None:
    """Halve rows that were refused together. When the probes run out, whatever is not cleared counts as refused.

    None means that even a packet without rows is refused, so no row is to blame.
    """
    suspects, probes, any_passed = [(numbers, True)], 0, False
    while probes < MAX_PROBES - 1:
        open_questions = [entry for entry in suspects if len(entry[0]) > 1 or not entry[1]]
        if not open_questions:
            break
        rows, is_refused = entry = max(open_questions, key=lambda entry: len(entry[0]))
        suspects.remove(entry)
        tried, rest = (rows[: len(rows) // 2], rows[len(rows) // 2 :]) if is_refused else (rows, [])
        probes += 1
        passed = await passes(tried)
        any_passed |= passed
        if not passed:
            suspects.append((tried, True))
        if rest:
            suspects.append((rest, passed))
    if not any_passed and not await passes([]):
        return None
    return sorted(number for rows, _ in suspects for number in rows)
