"""Thousands of journal lines, turned into a page of masked evidence without a model."""
