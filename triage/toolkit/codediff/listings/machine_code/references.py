"""Gives a function's references names that do not depend on their addresses."""

import re

from triage.toolkit.codediff.listings.elf.data import ElfData
from triage.toolkit.codediff.listings.flow import SLOT, THREAD_POINTER, RegisterValue
from triage.toolkit.codediff.listings.machine_code.image import ImageFunction
from triage.toolkit.codediff.listings.model import (
    UNNAMED,
    Number,
    NumberKind,
    is_anonymous,
    stem,
    with_offset,
)

# Marks an offset within the function itself, until the labels are numbered.
OWN_PLACE = re.compile("\0([0-9a-f]+)\0")

_OFFSET = re.compile(r"[-+]0x[0-9a-f]+")
# Symbols that a linker puts at section boundaries, or an assembler before a constant.
_MARKER = re.compile(
    r"\.|_(?:DYNAMIC|GLOBAL_OFFSET_TABLE_|IO_stdin_used|edata|end|fini|etext)$"
    r"|__(?:TMC_END|bss_start|data_start|dso_handle|FRAME_END|GNU_EH_FRAME|abi_tag|\w+_array_)"
    r"|completed\.\d+$|data_start$|.*@plt$"
)
_END = "__TMC_END__"
_UNKNOWN = re.compile(r"""data(?: \d+)?|''|""|@GOT|0*|end of data""")


class References:
    def __init__(self, function: ImageFunction) -> None:
        self.function, self.image = function, function.image
        self._numbers: dict[object, int] = {}
        # The index of the instruction whose operands are being named.
        self.index = 0
        self.masked: list[tuple[int, Number]] = []

    @property
    def is_unnamed(self) -> bool:
        return self.function.name == UNNAMED

    def owns(self, address: int) -> bool:
        return self.function.address < address <= self.function.end

    def anonymous(self, key: object) -> str:
        """Number unnamed data by first use, which shows whether two uses are of the same."""
        return f"data {self._numbers.setdefault(key, len(self._numbers) + 1)}"

    def code_name(self, address: int) -> str | None:
        if self.function.address < address < self.function.end:
            return f"\0{address - self.function.address:x}\0"
        if not (other := self.image.function_at(address)):
            return None
        name = self.image.call_name(other.name)
        # Between the hot and the cold part of a function, distances change with either.
        return name if address == other.address else f"{name} at {other.shape_at(address)}"

    def branch(self, address: int, annotation: str) -> str:
        if address == self.function.address:
            return "\x000\0"
        if not address and not self.image.is_relocatable:
            return "<0>"  # A weak symbol that nothing defines. objdump names a thread-local.
        name = self.code_name(address) or stem(annotation) or self.anonymous(address)
        return name if name.startswith("\0") else f"<{name}>"

    def data(self, address: int, annotation: str, width: int | None, is_variable: bool) -> str:
        """Name a data address. `is_variable`: the instruction never uses unnamed constants."""
        if name := self.code_name(address):
            return name
        if self.image.absolute:
            self.masked.append((self.index, Number(NumberKind.ADDRESS, "", address)))
        if self.image.data:
            return self._describe(self.image.data, address, width)
        symbol, offset = _split_annotation(annotation)
        # objdump gives the nearest symbol, however far it is.
        is_near = not offset or (is_variable and offset > 0 and not self.image.is_stripped)
        is_slot = "@" in symbol and offset
        if not symbol or not is_near or is_slot or _MARKER.match(symbol):
            return self.anonymous(address)
        return with_offset(stem(symbol.removesuffix("@@Base")), offset)

    def _describe(self, data: ElfData, address: int, width: int | None) -> str:
        # GCC's start-up code refers to the end of the variables, where another one may start.
        if self.function.name.endswith("register_tm_clones") and address == data.address_of(_END):
            return _END
        return data.describe(address, width, self)

    def relocated(self, symbol: str, offset: int, width: int | None) -> str:
        data = self.image.data
        start = self.image.section_addresses.get(symbol)
        if start is not None and (name := self.code_name(start + offset)):
            return name
        start = data.address_of(symbol) if data else None
        if data and start is not None and (is_anonymous(symbol) or data.is_constant(start)):
            return self.data(start + offset, "", width, is_variable=False)
        if data and (name := self._of_other_member(symbol, offset, width)):
            return name
        if is_anonymous(symbol):
            # With -fdata-sections, the section has the variable's name.
            own = re.fullmatch(
                r"\.(?:t?bss|t?data|rodata)\.(?!str|cst|rel\b|\.)(\w+)[.\d]*", symbol
            )
            return with_offset(stem(own[1]), offset) if own else self.anonymous((symbol, offset))
        return with_offset(self.image.call_name(symbol), offset)

    def _of_other_member(self, symbol: str, offset: int, width: int | None) -> str | None:
        return (
            self.image.data.describe_in_other_member(symbol, offset, width)
            if self.image.data
            else None
        )

    def reached(
        self, value: RegisterValue, width: int | None = None, *, is_end: bool = False
    ) -> str:
        """Name the target that an instruction accesses through an address in a register."""
        address, data = self._address_of(value), self.image.data
        if self._is_thread_local(value):
            return self._thread_local(value, address, is_end=is_end)
        if address is None:
            name = self.relocated(value.base, value.offset, width)
        elif data and value.is_indexed and (distance := data.objects.array_after(address)):
            name = with_offset(self.data(address + distance, "", None, False), -distance)
        else:
            name = self.data(address, "", width, is_variable=False)
        if _is_unknown(name):
            self._record_masked(NumberKind.OFFSET, value.base, value.offset, value.added)
        return name

    def note_anchor(self, value: RegisterValue) -> None:
        """Record a section anchor's address. Only the collector needs it."""

    def string_length(self, value: RegisterValue) -> int:
        address, data = self._address_of(value), self.image.data
        return data.string_length(address) if data and address is not None else 0

    def _address_of(self, value: RegisterValue) -> int | None:
        if not value.base:
            return value.offset
        start = self.image.data.address_of(value.base) if self.image.data else None
        return None if start is None else start + value.offset

    def end_of_array(self, value: RegisterValue) -> str | None:
        address, data = self._address_of(value), self.image.data
        return data.objects.ending_at(address) if data and address is not None else None

    def _is_thread_local(self, value: RegisterValue) -> bool:
        if value.base.startswith((THREAD_POINTER, SLOT)):
            return True
        if not (self.image.data and value.base):
            return value.base.startswith((".LANCHOR", ".tbss", ".tdata"))
        start = self.image.data.address_of(value.base)
        return start is not None and self.image.data.elf.section_at(start) is None

    def _thread_local(self, value: RegisterValue, address: int | None, *, is_end: bool) -> str:
        if self.image.data:
            variables = self.image.data.thread_locals
            if value.base == THREAD_POINTER:
                address = variables.from_pointer(value.offset)
            elif value.base.startswith(SLOT):
                start = variables.from_slot(int(value.base.removeprefix(SLOT)))
                if isinstance(start, str):
                    return with_offset(stem(start), value.offset)
                address = start + value.offset
            if name := variables.name(address or 0, is_indexed=value.is_indexed, is_end=is_end):
                return name
        is_known = address is not None
        space, offset = (THREAD_POINTER, address or 0) if is_known else value[:2]
        self._record_masked(NumberKind.THREAD_LOCAL, space, offset)
        return self.anonymous((space, offset)).replace("data", "thread-local")

    def _record_masked(self, kind: NumberKind, space: str, value: int, added: int = 0) -> None:
        # Each member of an archive has its own sections.
        member = self.function.place if self.image.is_relocatable else ""
        self.masked.append((self.index, Number(kind, member + space, value, added)))

    def number(self, text: str, width: int | None, kind: NumberKind) -> tuple[str, str]:
        """Return the likelier and the alternative text for a number in a non-PIE program."""
        number, image = int(text, 0), self.image
        # In a listing, the end of the variables is a guess.
        is_loaded = kind is NumberKind.ADDRESS and not image.data and number >= image.absolute.start
        if number not in image.absolute and not is_loaded:
            return text, text
        kind = NumberKind.CONSTANT if _is_round(number) else kind
        if number < image.code_end and (function := image.function_at(number)):
            name = f"<{image.call_name(function.name)}>" if number == function.address else text
            return (text, name) if kind is NumberKind.CONSTANT else (name, text)
        if image.data:
            name = self._describe(image.data, number, width)
            is_likely = kind is NumberKind.ADDRESS or image.data.is_likely_address(number)
            kind = kind if is_likely else NumberKind.CONSTANT
            recorded_kind = kind if _is_unknown(name) else NumberKind.ADDRESS
        elif number >= image.code_end:
            name, recorded_kind = "data", kind
        else:
            return text, text
        self.masked.append((self.index, Number(recorded_kind, "", number)))
        return (text, f"<{name}>") if kind is NumberKind.CONSTANT else (f"<{name}>", text)


class AddressCollector(References):
    """Collects the data addresses that a function refers to, instead of naming them."""

    def __init__(self, function: ImageFunction) -> None:
        super().__init__(function)
        self.addresses: set[int] = set()

    def data(self, address: int, annotation: str, width: int | None, is_variable: bool) -> str:
        self.addresses.add(address)
        return ""

    def note_anchor(self, value: RegisterValue) -> None:
        if (address := self._address_of(value)) is not None:
            self.addresses.add(address)

    def end_of_array(self, value: RegisterValue) -> str | None:
        return None

    def _of_other_member(self, symbol: str, offset: int, width: int | None) -> str | None:
        return None


def _is_unknown(name: str) -> bool:
    """Return whether the name is too generic to identify an address."""
    return bool(_UNKNOWN.fullmatch(name))


def _split_annotation(annotation: str) -> tuple[str, int]:
    start = annotation.rfind("0x") - 1
    if start < 0 or not _OFFSET.fullmatch(annotation, start):
        return annotation, 0
    return annotation[:start], int(annotation[start:], 16)


def _is_round(number: int) -> bool:
    """Return whether the number looks like a mask or a limit."""
    edges = (number ^ (number >> 1)).bit_count()
    return edges <= 3 or number % 10_000 in (0, 9_999) or number % 0x10000 == 0
