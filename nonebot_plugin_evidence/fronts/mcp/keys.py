"""The keys of HTTP clients. They are a file that no backup holds, so a restore cannot bring a revoked one back."""

import hashlib
import secrets
from pathlib import Path

import msgspec

from ...errors import InputError, StorageError
from ...language.masking import one_line
from ...system.disk import JsonFile, lock_at

FILE = "mcp-keys.json"
_LABEL_CHARACTERS = 40


class Key(msgspec.Struct, frozen=True):
    digest: str
    """A secret is 256 random bits, so a slow hash would add nothing."""
    group: str
    with_names: bool
    label: str
    created_at: int

    @property
    def id(self) -> str:
        return self.digest[:8]


class Keys:
    """Its methods block. Each reads the file anew, since another process changes it."""

    def __init__(self, folder: Path) -> None:
        lock = lock_at(folder / "mcp-keys.lock")
        self._file = JsonFile(folder / FILE, list[Key], list, lambda: lock, is_precious=True)

    def create(self, group: str, label: str, now: int, *, with_names: bool) -> tuple[Key, str]:
        """The key and its secret, which is stored nowhere."""
        if len(label := one_line(label)) > _LABEL_CHARACTERS:
            raise InputError(
                f"A label has at most {_LABEL_CHARACTERS} characters.", f"备注最多 {_LABEL_CHARACTERS} 个字"
            )
        secret = f"evk_{secrets.token_hex(32)}"
        key = Key(_digest(secret), group, with_names, label, now)
        with self._file.changing() as keys:
            keys.append(key)
        return key, secret

    def revoke(self, id_or_secret: str) -> Key:
        with self._file.changing() as keys:
            key = next((key for key in keys if id_or_secret == key.id or _digest(id_or_secret) == key.digest), None)
            if not key:
                raise InputError(
                    "There is no such key. `evidence mcp-key list` shows their ids.",
                    "没有这个密钥，可以用 evidence mcp-key list 查看编号",
                )
            keys.remove(key)
        return key

    def find(self, secret: str) -> Key | None:
        digest = _digest(secret)
        return next((key for key in self.all() if secrets.compare_digest(key.digest, digest)), None)

    def all(self) -> list[Key]:
        try:
            return self._file.read() if self._file.path.exists() else []
        except OSError as error:
            raise StorageError("Cannot read {path}: {error}.", path=self._file.path, error=error) from error


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
