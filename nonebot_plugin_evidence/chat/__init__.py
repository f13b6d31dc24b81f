"""What members can do in chat, free of any protocol. Importing a module enters its actions in `table.ACTIONS`."""

from . import (  # noqa: F401
    ask_command,
    dream_command,
    dream_corrections,
    dream_settings,
    memory_agenda,
    memory_command,
    memory_edits,
    own_reminders,
    recap_command,
)
