"""All that knows NoneBot and the OneBot protocol."""
