"""The one date reader, for packets, facts, reminders and search."""
