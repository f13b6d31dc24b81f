"""The running bot: its wiring to NoneBot, and what it does with any gateway."""
