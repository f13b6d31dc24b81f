"""The names that the released manual gives to other plugins."""

import os
import subprocess
import sys

NEIGHBOUR = """
import asyncio, dataclasses, nonebot
nonebot.init(driver="~none")
nonebot.require("nonebot_plugin_evidence")
from nonebot_plugin_evidence import Context, Memory, SearchResult, get_context, get_profile, on_profile_change, search_memory
from nonebot_plugin_evidence.errors import BusyError, EvidenceError, InputError, StorageError

def fields(kind):
    return " ".join(field.name for field in dataclasses.fields(kind))

assert fields(Context) == "text question with_names"
assert fields(Memory) == "id subject kind text due state confirmed topic until"
assert fields(SearchResult) == "user time kind text fact has_left is_partial"
assert all(issubclass(error, EvidenceError) for error in (BusyError, InputError, StorageError))

@on_profile_change
async def changed(group, facts): ...

async def main():
    assert (await get_context(group=1, member=2, question="hi", budget=600)).text == ""
    assert await get_profile(group=1, member=None) == []
    assert await search_memory(group="1", query="hi", member=2, budget=600) == []
    try:
        await get_profile("one")
    except InputError as error:
        print("refused" if error.chinese else "")

asyncio.run(main())
"""


def test_every_released_name_works_with_its_released_keywords(tmp_path):
    environment = os.environ | {"LOCALSTORE_USE_CWD": "true", "EVIDENCE_DATA_DIR": str(tmp_path / "data")}
    output = subprocess.check_output([sys.executable, "-c", NEIGHBOUR], cwd=tmp_path, env=environment)
    assert output.splitlines()[-1] == b"refused"
