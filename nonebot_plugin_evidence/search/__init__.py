"""Offline search over messages, facts and file summaries."""
