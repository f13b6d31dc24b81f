"""The one family of errors that a front shows as a single line."""

from .messages import OperatorLine


class EvidenceError(Exception):
    """A failure that a person can act on. `line`, which `str()` gives, is for the operator, and `chinese` for chat.

    Chat gets no paths. Where `chinese` therefore says less than `message`, the catalogue has all of it in Chinese.
    """

    def __init__(self, message: str, chinese: str = "出了点问题，详情请看机器人日志", /, **parameters: object) -> None:
        self.line = (
            message
            if isinstance(message, OperatorLine)
            else OperatorLine(message, parameters, chinese.replace("§", "/") + "。")
        )
        self.chinese = chinese
        super().__init__(self.line)

    @property
    def plain(self) -> str:
        """For chat that members read."""
        return self.chinese


class SettingsError(EvidenceError):
    """A setting, or the file that holds it, cannot be used."""


class InputError(EvidenceError):
    """An argument or a file given by a person cannot be used."""


class StorageError(EvidenceError):
    """The data folder or the database cannot be read or written."""


class LostMemoryError(StorageError):
    """The database lacks changes that it once held."""


class BusyError(EvidenceError):
    """Another run holds the group."""


class CeilingError(EvidenceError):
    """A call would pass a daily token ceiling. The work waits for another day."""

    is_shared = False
    """Whether it is the ceiling of all groups together."""


class ModelError(EvidenceError):
    """The endpoint gave no usable answer."""

    @property
    def plain(self) -> str:
        """A status code or a setting's name means nothing to a member. `/dream status` and the log have them."""
        is_technical = any(letter.isascii() and letter.isalpha() for letter in self.chinese)
        return "模型服务出了问题，请稍后再试，或告诉机器人的主人" if is_technical else self.chinese


class CreditError(ModelError):
    """The provider's account has no credit left."""


class ModerationError(ModelError):
    """The provider's moderation refused the request or its answer."""
