"""The report card, the morning digest and reminders: what they say, how they look, and when they are due."""
