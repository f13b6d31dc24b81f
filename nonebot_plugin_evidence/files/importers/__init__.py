"""Bring exported chat history into a journal."""
