"""Repairs of what an earlier release stored, which need the journal."""
