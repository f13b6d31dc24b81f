"""Milky, as LLBot, Lagrange and Yogurt speak it. It needs the `milky` extra."""
