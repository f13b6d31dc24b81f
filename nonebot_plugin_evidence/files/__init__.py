"""Uploads: fetched, stored once, and read without a model."""
