"""The web console for the operator: a thin front that knows nothing of NoneBot."""
