"""Find credentials, contact details and other text that a model must not see."""

from .finder import Secret, find_secrets, hide_secrets
from .folding import INVISIBLE
from .kinds import Kind
from .links import URL

__all__ = ["INVISIBLE", "URL", "Kind", "Secret", "find_secrets", "hide_secrets"]
