"""The one OpenAI-compatible client. It takes masked text only."""
