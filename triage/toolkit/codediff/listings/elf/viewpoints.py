"""The function or data from which an address is referenced, which decides how it is named."""

from typing import Protocol

from triage.toolkit.codediff.listings.elf.parser import Elf
from triage.toolkit.codediff.listings.model import stem


class Viewpoint(Protocol):
    """The function that refers to the data."""

    @property
    def is_unnamed(self) -> bool:
        """Whether the function is from a stripped file and has not been numbered yet."""

    def code_name(self, address: int) -> str | None: ...

    def owns(self, address: int) -> bool: ...

    def anonymous(self, key: object) -> str: ...


class Outside:
    """The viewpoint of a function in another member of the archive."""

    is_unnamed = False

    def __init__(self, elf: Elf) -> None:
        self._names = {s.address: stem(s.name) for s in elf.symbols if s.is_function}

    def code_name(self, address: int) -> str | None:
        return self._names.get(address)

    def owns(self, address: int) -> bool:
        return False

    def anonymous(self, key: object) -> str:
        return "data"
