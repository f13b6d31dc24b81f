"""Answers to questions, and the conversations behind them."""
