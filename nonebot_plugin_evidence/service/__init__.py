"""What every front calls. It knows neither NoneBot nor HTTP."""
