"""The commands that members and admins type."""
