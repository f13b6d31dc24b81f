"""What is known about text: tokens, dates, numbers, names, secrets and cues."""
