"""Text helpers: sanitizing and validating input, plurals and lists, and Markdown escaping."""

import re
from collections.abc import Iterable

from triage.lib.errors import InputError

# Control characters other than tab and newline, and lone surrogates. Databases, email and terminals
# each fail on some of them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

# Embeddings, overrides and isolates, which reorder the text around them. Right-to-left letters,
# the marks U+200E, U+200F and U+061C, and the joiners are not among them.
DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_UTF8_DIRECTION_CONTROLS = re.compile(rb"\xe2(?:\x80[\xaa-\xae]|\x81[\xa6-\xa9])")
# Escaped backslashes are matched too, so that the text after one is not read as an escape.
_ESCAPED_DIRECTION_CONTROLS = re.compile(r"(\\\\)|\\u(?:202[a-e]|206[6-9])")

# A link is matched first so that it stays whole. Brackets alone are harmless, and our tags
# have them; what makes them a link or an image is the character next to them.
_MARKDOWN = re.compile(
    r"""(?P<link>https?://[^\s<>\[\]`*|\\]+)
      | [\\`*<>#|~&] | (?<![^\W_])_ | _(?![^\W_]) | (?<=\])[(:] | !(?=\[)
      | (?P<indent>^[ \t]*)(?P<rule>[-=])(?=[-= \t]*$)""",
    re.MULTILINE | re.VERBOSE,
)


def without_direction_controls(text: str) -> str:
    return text if text.isascii() else DIRECTION_CONTROLS.sub("", text)


def utf8_without_direction_controls(data: bytes) -> bytes:
    """Several times as fast as decoding a page, and searching that."""
    return _UTF8_DIRECTION_CONTROLS.sub(b"", data)


def json_without_direction_controls(document: str) -> str:
    return _ESCAPED_DIRECTION_CONTROLS.sub(r"\1", without_direction_controls(document))


def printable(text: str) -> str:
    text = without_direction_controls(text)
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def one_line(text: str) -> str:
    return identifying_name(without_direction_controls(text))


def identifying_name(text: str) -> str:
    """Collapse to one line but keep direction controls, as stored rows are looked up by name."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def validate_text(text: str, *, field: str, label: str, limit: int, required: bool = True) -> str:
    """Return `text` ready to store, or raise an error that belongs to `field`."""
    text = printable(text).strip()
    if required and not text:
        raise InputError(f"Enter the {label}.", field=field)
    if len(text) > limit:
        raise InputError(
            f"Shorten the {label} from {len(text):,} characters to {limit:,} or fewer.", field=field
        )
    return text


def normalize_email(text: str) -> str:
    """Return the email in lower case, or raise `ValueError`. Intranet hosts are allowed."""
    from email_validator import EmailNotValidError, validate_email  # It is slow to load.

    local_part, _, host = text.strip().rpartition("@")
    try:
        # The library refuses reserved names such as `localhost`; a suffix checks syntax alone.
        address = validate_email(
            f"{local_part}@{host}.org", check_deliverability=False, allow_smtputf8=False
        )
    except EmailNotValidError:
        raise ValueError(f"{shorten(text)!r} is not a valid email") from None
    return str(address.ascii_email).removesuffix(".org").lower()


def shorten(text: str, limit: int = 80) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def pluralize(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def join_words(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def join_some(items: Iterable[str], limit: int) -> str:
    """Join the first items and count the rest, as in "a, b and 3 more"."""
    names = list(items)
    rest = names[limit:]
    return join_words([*names[:limit], f"{len(rest):,} more"] if rest else names)


def escape_markdown(text: str) -> str:
    """Escape `text` so that Markdown renders it literally."""
    return _MARKDOWN.sub(_escape, without_direction_controls(text))


def _escape(match: re.Match[str]) -> str:
    if match["link"]:
        return match["link"]
    return f"{match['indent']}\\{match['rule']}" if match["rule"] else f"\\{match[0]}"
