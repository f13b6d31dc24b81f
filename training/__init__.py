"""Retrain the learned scorer: `uv run --group training python -m training`."""
