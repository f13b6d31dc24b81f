"""`evidence review`."""

import asyncio

from ..dream.folders import folder_of
from ..dream.review.run import preview_review, review
from ..language.costs import bound_text
from .common import now, recorded_group, tell
from .dreaming import tell_cost


def run_review(group_id: str, dry_run: bool) -> None:
    with recorded_group(group_id) as group:
        plan = preview_review(group, now())
        if not plan.profiles:
            tell("Nothing to review: no profile has changed since its review in the last 24 hours.")
            return
        ceiling = f"Cost ceiling before retries: {plan.calls} call(s), {bound_text(plan.most, english=True)}."
        if dry_run:
            print(f"Would review {plan.facts:,} fact(s) in {plan.profiles} profile(s).", ceiling, sep="\n")
            _tell_left(plan.left)
            return
        tell(ceiling)
        report = asyncio.run(review(group, now()))
        print(report.diff, end="")
        if report.packets:
            tell(
                f"Reviewed {report.reviewed} profile(s), changed {report.total('applied')} fact(s) and refused {report.refused}."
            )
            tell_cost(report)
            tell(f"Run folder: {folder_of(group, report.packets[-1].name)}")
        _tell_left(report.left)
        if report.error:
            raise report.error


def _tell_left(profiles: int) -> None:
    if profiles:
        tell(f"{profiles} profile(s) are left for the next run of this command.")
