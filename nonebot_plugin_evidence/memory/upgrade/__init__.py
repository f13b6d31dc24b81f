"""The backup before a migration, and repairs of what an earlier release stored, which need the journal."""
