"""Downloads a build. After a redirect, the token is sent only to the origin of the first URL."""

import os
import re
from http import HTTPStatus
from typing import IO

from triage.lib import http
from triage.lib.errors import InputError, WorkError
from triage.toolkit.builds import limits
from triage.toolkit.builds.sources import TOKEN_VARIABLE, BuildSource, MissingBuildError


def download(source: BuildSource, file: IO[bytes]) -> None:
    url, token = source.place, os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError(f"{TOKEN_VARIABLE} must be one word of ASCII characters.")
    try:
        with http.Session(limits.TIMEOUT_SECONDS) as session:
            session.auth = http.BearerAuth(token, origin=url)
            session.headers["Accept-Encoding"] = "identity"
            with session.follow_redirects("GET", url, limits.MAX_REDIRECTS) as response:
                _require_success(response.status_code, source)
                file.writelines(http.iter_body(response, limits.MAX_DOWNLOAD_BYTES))
    except http.ResponseTooLargeError:
        megabytes = limits.MAX_DOWNLOAD_BYTES // 10**6
        raise InputError(f"{source} is larger than {megabytes:,} MB.") from None
    except ValueError as error:
        raise WorkError(f"{source} is, or redirects to, an invalid URL.") from error
    except http.ERRORS as error:
        raise WorkError(f"{source} {http.describe_failure(error)}.") from error


def _require_success(status: int, source: BuildSource) -> None:
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise MissingBuildError(f"There is no build at {source} (HTTP {status}).")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise WorkError(
            f"{source} was refused (HTTP {status}). Set {TOKEN_VARIABLE} to a token that may"
            " read it."
        )
    if status != HTTPStatus.OK:
        raise WorkError(f"{source} answered with HTTP {status}.")
