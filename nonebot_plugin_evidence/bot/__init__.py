"""The NoneBot front: hooks, chat commands and the schedule."""
