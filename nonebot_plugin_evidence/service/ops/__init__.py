"""The operator's tools: doctor, backup, restore and tracing."""
