"""A bot with only this plugin. Run it with `uv run bot.py`; settings come from `.env`."""

import sys

import nonebot
from nonebot.adapters.onebot.v11 import Adapter

try:
    nonebot.init()
except UnicodeDecodeError:
    sys.exit("Error: A .env file is not UTF-8, and NoneBot reads nothing else. Save it as UTF-8.")
except ValueError as error:
    sys.exit(f"Error: A setting of NoneBot's own is wrong: {' '.join(str(error).splitlines()[:3])}")
nonebot.get_driver().register_adapter(Adapter)
if not nonebot.load_plugin("nonebot_plugin_evidence"):
    sys.exit("Error: The plugin did not load. The last line above says why.")

if __name__ == "__main__":
    nonebot.run()
