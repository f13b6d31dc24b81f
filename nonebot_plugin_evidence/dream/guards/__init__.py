"""The checks on a change's structure."""
