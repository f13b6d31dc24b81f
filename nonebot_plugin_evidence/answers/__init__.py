"""Answers to questions, the conversations behind them, and recaps."""
