"""The nightly run, erasure, retention and alerts."""
