"""A report or a digest, drawn as a picture."""
