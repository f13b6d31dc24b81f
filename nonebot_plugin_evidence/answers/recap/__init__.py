"""What a group talked about, for a member who was away."""
