"""Bugzilla's error codes and their HTTP statuses."""

from enum import IntEnum
from http import HTTPStatus


class Code(IntEnum):
    VALUE_REQUIRED = 50
    UNKNOWN_NAME = 51
    NOT_A_NUMBER = 52
    UNKNOWN_FIELD = 53
    NOT_A_DATE = 56
    MALFORMED_BUG_ID = 100
    NO_SUCH_BUG = 101
    BUG_RESTRICTED = 102
    TEXT_TOO_LONG = 104
    COMPONENT_REQUIRED = 105
    PRODUCT_CLOSED = 106
    SUMMARY_REQUIRED = 107
    UNKNOWN_CHART_FIELD = 108
    COMMENT_IS_PRIVATE = 110
    NO_SUCH_COMMENT = 111
    NOT_AN_INSIDER = 113
    COMMENT_TOO_LONG = 114
    CHANGE_REFUSED = 115
    DEPENDENCY_LOOP = 116
    DUPLICATE_LOOP = 118
    ORIGINAL_REQUIRED = 119
    GROUP_REFUSED = 120
    RESOLUTION_REQUIRED = 121
    RESOLUTION_NOT_ALLOWED = 122
    TRANSITION_REFUSED = 123
    BAD_FLAG_STATUS = 129
    FLAG_AMBIGUOUS = 132
    TYPE_REQUIRED = 135
    ACCOUNT_DISABLED = 301
    WRONG_KEY = 306
    LOGIN_REQUIRED = 410
    ANONYMOUS_LOOKUP = 505
    CONTENT_TYPE_REQUIRED = 601
    FILE_NAME_REQUIRED = 603
    DESCRIPTION_REQUIRED = 604
    EMPTY_FILE = 606
    OTHER = 32000
    NO_SUCH_ROUTE = 32614
    UNKNOWN_OPERATOR = 68000
    CRASH = 100500


_NOT_FOUND = {Code.UNKNOWN_NAME, Code.NO_SUCH_BUG, Code.NO_SUCH_ROUTE}
_UNAUTHORIZED = {
    Code.BUG_RESTRICTED,
    Code.PRODUCT_CLOSED,
    Code.COMMENT_IS_PRIVATE,
    Code.NOT_AN_INSIDER,
    Code.CHANGE_REFUSED,
    Code.GROUP_REFUSED,
    Code.ACCOUNT_DISABLED,
    Code.LOGIN_REQUIRED,
    Code.ANONYMOUS_LOOKUP,
}


class BugzillaError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    @property
    def status(self) -> HTTPStatus:
        if self.code in _NOT_FOUND:
            return HTTPStatus.NOT_FOUND
        if self.code in _UNAUTHORIZED:
            return HTTPStatus.UNAUTHORIZED
        # The real server reports its own crashes as a success.
        return HTTPStatus.OK if self.code is Code.CRASH else HTTPStatus.BAD_REQUEST


class ImpossibleDateError(ValueError):
    """A well-formed but invalid date, such as month 13. Bugzilla sends an empty response."""


def unknown_name(kind: str, name: object, where: str = "") -> BugzillaError:
    return BugzillaError(Code.UNKNOWN_NAME, f"There is no {kind} named '{name}'{where}.")


def missing_value(name: str) -> BugzillaError:
    return BugzillaError(Code.VALUE_REQUIRED, f"A value for '{name}' is required.")
