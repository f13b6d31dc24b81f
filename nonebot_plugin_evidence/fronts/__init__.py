"""The ways in: the running bot and its chat, the command line, the console, MCP and the Python API."""
