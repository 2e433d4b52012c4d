"""Parses compiler output from -S or --emit asm, in GNU assembler syntax."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.codediff.listings.assembly.anchors import ANCHOR, Anchors
from triage.toolkit.codediff.listings.assembly.data import string_bytes
from triage.toolkit.codediff.listings.elf.other_strings import text_in
from triage.toolkit.codediff.listings.model import (
    INDENT,
    ListedFunction,
    Listing,
    ParsedFunction,
    abridge,
    call_names,
    is_anonymous,
    quote_bytes,
    stem,
    strings_entry,
)
from triage.toolkit.codediff.listings.rust import panic_location
from triage.toolkit.codediff.model import INSTRUCTIONS

_STRING = r'"(?:[^"\\]|\\.)*+"'
# On ARM, # also starts a number, but then no space follows it.
_CODE = re.compile(rf"(?:{_STRING}|[^\"#/;@]|#(?=[\w:-])(?!APP|NO_APP)|/(?!/)|@(?! )|;(?! ))*+")
_LABEL = re.compile(rf"({_STRING}|[\w.$@]+):\s*")
_WORD = re.compile(rf"{_STRING}|(?<![\w.%])(?:[A-Za-z_.][\w.$]*|\d+[bf]\b)")
_LOCAL = re.compile(r"\.L|L(?:BB|CPI|JTI|tmp|loh|func_|_)|l_|\d+$")
_SECTION = re.compile(r"\.(?:(text|data|bss|const|cstring|rodata)\b|(?:push)?section (\S+)(.*))")
_DATA = re.compile(
    r"\.(?:[248]?byte|short|[hxd]?word|value|long|int|quad|octa|float|single|double|zero|space"
    r"|skip|fill|string\d*|asci[iz]|base64|[su]leb128|inst|insn|incbin)\b"
)
_ALIAS = re.compile(r"(?:\.set ([\w.$]+), ?|([\w.$]+) = )(.+)")
_SIZE = re.compile(r"\.size (\S+?), ?(\d{1,12})$")
_POINTER = re.compile(r"\.(?:quad|xword|long|word) ([\w.$]+)")
_WRITABLE = re.compile(r"t?data|t?bss|__DATA")
_READ_ONLY = re.compile(r"rodata|rdata|rel\.ro|const|cstring|literal")
_TYPE = re.compile(r"\.type (\S+?), ?[@%#]function")
_X86 = re.compile(r"%[re][a-ds][xpi]|%xmm|\.intel_syntax|\bretq\b")
_AARCH64 = re.compile(r"\.arch armv[89]|\b(?:ldr|mov|add|adrp|stp) [wx]\d+, ")
_DEEPEST_CONSTANT = 4


@dataclass
class _Block:
    """A function or a piece of data."""

    name: str
    statements: list[str] = field(default_factory=list)


class _Source:
    def __init__(self) -> None:
        self.functions: list[_Block] = []
        self.constants: dict[str, _Block] = {}
        self.variables: dict[str, _Block] = {}
        self.unended: set[str] = set()
        # By section, the labels and statements of its data.
        self.layouts: dict[str, list[str]] = defaultdict(list)
        self.aliases: dict[str, str] = {}
        self.sizes: dict[str, int] = {}
        self._typed: set[str] = set()
        self._open: dict[str, _Block] = {}
        self._executable = {"text"}
        self._section = self._previous = "text"
        self._pushed: list[str] = []

    def add_label(self, name: str) -> None:
        block = self._open.get(self._section)
        is_inside = block and block.name in self.unended
        if self._section not in self._executable:
            is_constant = _READ_ONLY.search(self._section)
            if is_constant or _WRITABLE.match(self._section):
                # Labels in a row name the same data.
                shared = block.statements if block and not block.statements else []
                blocks = self.constants if is_constant else self.variables
                self._open[self._section] = blocks[name] = _Block(name, shared)
                self.layouts[self._section].append(f"{name}:")
        elif name in self._typed or not (_LOCAL.match(name) or is_inside):
            self._open[self._section] = _Block(name)
            self.functions.append(self._open[self._section])
        elif block:
            block.statements.append(f"{name}:")

    def add_statement(self, text: str) -> None:
        if (text.startswith(".set ") or " = " in text) and (alias := _ALIAS.match(text)):
            self._add_alias(alias[1] or alias[2], alias[3])
        elif not text.startswith(".") or _DATA.match(text):
            if block := self._open.get(self._section):
                block.statements.append(text)
            if self._section in self.layouts:
                self.layouts[self._section].append(text)
        elif text.startswith((".align", ".p2align")) and self._section in self.layouts:
            self.layouts[self._section].append(text)
        else:
            self._add_directive(text)

    def _add_directive(self, text: str) -> None:
        if section := _SECTION.match(text):
            self._enter(section)
        elif text == ".previous":
            self._section, self._previous = self._previous, self._section
        elif text == ".popsection" and self._pushed:
            self._section = self._pushed.pop()
        elif typed := _TYPE.match(text):
            self._typed.add(typed[1])
            self.unended.add(typed[1])
        elif text.startswith(".size "):
            self.unended.discard(text[6:].partition(",")[0])
            if size := _SIZE.match(text):
                self.sizes[size[1]] = int(size[2])

    def _add_alias(self, name: str, target: str) -> None:
        self.aliases[name] = target
        if ANCHOR.match(name):
            self.layouts[self._section].append(f"{name}:")
        elif _LOCAL.match(name):
            self.constants[name] = _Block(name, [target])

    def _enter(self, section: re.Match[str]) -> None:
        if section[0].startswith(".push"):
            self._pushed.append(self._section)
        full = section[1] or section[2]
        name = (full if full.startswith("__") else full.partition(",")[0]).strip('".')
        if name.startswith(("text", "__TEXT,__text")) or re.search(r'"a?w?x', section[0]):
            self._executable.add(name)
        self._previous, self._section = self._section, name


def read_assembly(lines: Iterable[str]) -> Listing:
    source, architecture = _Source(), ""
    for text in _statements(lines):
        while label := _LABEL.match(text):
            source.add_label(label[1])
            text = text[label.end() :]
        if text:
            source.add_statement(text)
        if not architecture and '"' not in text:
            architecture = "x86-64" if _X86.search(text) else ""
            architecture = "aarch64" if _AARCH64.search(text) else architecture
    if source.functions and source.functions[-1].name in source.unended:
        raise InputError(f"The assembly of {shorten(source.functions[-1].name)} is cut short.")
    aliased = (*source.aliases, *source.aliases.values())
    if architecture == "aarch64" and any(map(ANCHOR.match, aliased)):
        anchors = Anchors(source.layouts.values(), source.aliases, source.sizes)
        for block in source.functions:
            anchors.resolve(block.statements)
    names = _Names(source)
    functions = [names.function(block, architecture) for block in source.functions]
    return Listing(functions, other_strings=[names.other_strings])


def _statements(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        text = line.strip()
        if text and text[0] != "#" and (code := _CODE.match(text)):
            # Spaces inside a string count.
            yield " ".join(code[0].split(None, 1 if '"' in text else -1)).rstrip()


class _Names:
    """Replaces compiler-generated names with ones that do not depend on other functions."""

    def __init__(self, source: _Source) -> None:
        self._constants, self._variables = source.constants, source.variables
        self._sizes = source.sizes
        self._shown: set[str] = set()
        self._contents: dict[tuple[str, int], str] = {}
        self._calls = call_names([block.name for block in source.functions])
        self._labels: dict[str, tuple[str, int]] = {}
        for block in source.functions:
            _number_inline_labels(block)
        blocks = [*source.functions, *source.constants.values()]
        used = {
            word
            for block in blocks
            for text in block.statements
            if not text.endswith(":")
            for word in _WORD.findall(text)
        }
        for block in source.functions:
            number, is_new = 0, True
            for text in block.statements:
                if not text.endswith(":"):
                    is_new = True
                elif text[:-1] in used:
                    number, is_new = number + is_new, False
                    self._labels[text[:-1]] = block.name, number

    def function(self, block: _Block, architecture: str) -> ListedFunction:
        lines: list[str] = []
        for text in block.statements:
            if not text.endswith(":"):
                lines.append(INDENT + self._rename(text, block.name, 0))
            elif label := self._labels.get(text[:-1]):
                lines += [] if lines[-1:] == [f"L{label[1]}:"] else [f"L{label[1]}:"]
        count = sum(line.startswith(INDENT) and line[len(INDENT)] != "." for line in lines)
        name = block.name.strip('"')
        return ParsedFunction(name, "\n".join(lines), {INSTRUCTIONS: count}, architecture)

    def other_strings(self) -> list[ListedFunction]:
        """Return strings that no function showed, from variables and exported constants."""
        found = []
        for name, block in (self._constants | self._variables).items():
            if name in self._shown or _LOCAL.match(name) or is_anonymous(name):
                continue
            targets = (each[1] for each in map(_POINTER.fullmatch, block.statements) if each)
            contents = [self._string(target) for target in targets if _LOCAL.match(target)]
            own = text_in((string_bytes(block.statements) or b"")[: self._sizes.get(name)])
            if strings := [quote_bytes(text.rstrip(b"\0")) for text in (own, *contents) if text]:
                found.append(strings_entry(stem(name), strings, has_size=False))
        return found

    def _string(self, name: str) -> bytes | None:
        return string_bytes(self._constants[name].statements) if name in self._constants else None

    def _rename(self, text: str, function: str, depth: int) -> str:
        if text.startswith((".asci", ".string")):
            return text
        return _WORD.sub(lambda word: self._name(word[0], function, depth), text)

    def _name(self, word: str, function: str, depth: int) -> str:
        if label := self._labels.get(word):
            # Labels in the other part of a split function change with that part's code.
            return f"L{label[1]}" if label[0] == function else f"<{stem(label[0])}>"
        is_local_constant = word in self._constants and _LOCAL.match(word)
        is_local = word.startswith((".L", "anon.")) or is_local_constant
        name = "" if is_local else self._calls.get(word) or stem(word)
        if word not in self._constants or depth > _DEEPEST_CONSTANT:
            return name or "<local>"
        content = self._content(word, function, depth)
        return f"<{name} = {content}>" if name else f"<{content}>"

    def _content(self, word: str, function: str, depth: int) -> str:
        statements = self._constants[word].statements
        if content := self._contents.get((word, depth)) or self._location(statements):
            return content
        self._shown.add(word)
        # After a section anchor, zeros at the end align the next constant.
        while len(statements) > 1 and statements[-1].startswith(".zero"):
            statements = statements[:-1]
        # A jump table's entries are relative to its start.
        texts = (text.removesuffix(f"-{word}") for text in statements)
        content = abridge("; ".join(self._rename(text, function, depth + 1) for text in texts))
        # Do not cache labels: their names depend on the referring function.
        if not any(name in self._labels for name in _WORD.findall(" ".join(statements[:2]))):
            self._contents[word, depth] = content
        return content

    def _location(self, statements: list[str]) -> str | None:
        """Describe a Rust panic location: a file name's pointer and length, line and column."""
        if len(statements) != 2 or not (pointer := _POINTER.fullmatch(statements[0])):
            return None
        file, numbers = self._string(pointer[1]), string_bytes(statements[1:])
        is_location = numbers and len(numbers) in (12, 16)
        return panic_location(file.removesuffix(b"\0")) if file and is_location else None


def _number_inline_labels(block: _Block) -> None:
    """Give unique names to numeric labels (`1:`, `1b`, `1f`), which may be reused."""
    seen: dict[str, int] = {}

    def named(number: str, ahead: bool) -> str:
        return f".L{id(block)}_{number}_{seen.get(number, 0) + ahead}"

    if not any(text[:-1].isdigit() for text in block.statements):
        return
    for index, text in enumerate(block.statements):
        if text.endswith(":") and text[:-1].isdigit():
            seen[text[:-1]] = seen.get(text[:-1], 0) + 1
            block.statements[index] = f"{named(text[:-1], False)}:"
        else:
            block.statements[index] = re.sub(
                r"(?<![\w.])(\d+)([bf])\b", lambda use: named(use[1], use[2] == "f"), text
            )
