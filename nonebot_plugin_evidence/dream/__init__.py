"""One maintenance run: judge what is new, and write the profile diffs."""
