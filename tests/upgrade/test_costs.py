"""What the first release spent was never priced, and must not look free."""

import json
from datetime import date

from nonebot_plugin_evidence.language.costs import Usage, money_text
from nonebot_plugin_evidence.service.status import spending_of

from .conftest import RELEASE


def test_earlier_usage_keeps_its_tokens_and_reads_as_not_priced(database, open_workspace):
    rows = json.loads((RELEASE / "rows.json").read_text("utf-8"))["evidence_usage"]
    day, group_id = date.fromisoformat(rows[0]["day"]), rows[0]["group_id"]
    tokens = sum(row["input_tokens"] + row["output_tokens"] for row in rows if row["day"][:7] == str(day)[:7])
    workspace = open_workspace(**database, price_input=2, price_output=8)
    month = spending_of(workspace, day).month
    assert (month.tokens, money_text(month)) == (tokens, "未计价")
    group = workspace.group(group_id)
    with group.store.reading() as reader:
        assert {money_text(packet.usage) for packet in reader.packets() if packet.calls} == {"未计价"}
    noon = (day - date(1970, 1, 1)).days * 86_400 + 4 * 3600
    group.meter("dream", noon).reserve(Usage(1000).at(workspace.settings.prices()))
    assert money_text(spending_of(workspace, day).month) == f"¥0.002，另有 {tokens} tokens 未计价"
