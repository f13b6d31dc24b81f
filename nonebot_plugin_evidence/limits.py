"""Bounds that both the settings and the command line's options enforce."""

MIN_PACKET_TOKENS = 200
MAX_PACKET_TOKENS = 200_000
MAX_WINDOW_HOURS = 24 * 366 * 30
