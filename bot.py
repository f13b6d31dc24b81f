"""A bot with only this plugin. Run it with `uv run bot.py`; settings come from `.env`."""

import nonebot

from nonebot_plugin_evidence.fronts.bot.standalone import prepare

prepare()

if __name__ == "__main__":
    nonebot.run()
