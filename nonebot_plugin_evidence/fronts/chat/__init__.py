"""What members can do in chat, free of any protocol. Importing a module enters its actions in `table.ACTIONS`."""

from . import ask_command as ask_command
from . import dream_command as dream_command
from . import dream_corrections as dream_corrections
from . import dream_settings as dream_settings
from . import memory_agenda as memory_agenda
from . import memory_command as memory_command
from . import memory_edits as memory_edits
from . import memory_erasure as memory_erasure
from . import recap_command as recap_command
from . import reminders as reminders
