"""A model reads one whole profile, and may end, merge or file what is in it."""
