"""Facts, their evidence and their history, and the guards that stand before them."""

from typing import TYPE_CHECKING

from ..system.deferred import module

if not TYPE_CHECKING:  # `from . import tables` then leaves SQLAlchemy for the first query.
    tables = module(f"{__name__}.tables")
