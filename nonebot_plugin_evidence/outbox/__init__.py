"""All that the bot sends unasked: reminders, digests, welcomes and alerts, and the one sender that delivers them."""
