"""Thousands of journal lines, turned into a page of masked evidence without a model."""

from typing import TYPE_CHECKING

from ..system.deferred import module

if not TYPE_CHECKING:  # `from . import scorer` then leaves NumPy for the first packet.
    features, scorer = module(f"{__name__}.features"), module(f"{__name__}.scorer")
