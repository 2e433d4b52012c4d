"""A static file's address holds a digest of its content, so browsers may keep it for a year."""

from datetime import timedelta
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from flask import Flask, Response, request

from triage.lib.assets import asset_path

_CACHE_LIFE = timedelta(days=365)


def init_static_files(app: Flask) -> None:
    folder = asset_path("static")

    def version_of(filename: str) -> str:
        file = folder / filename
        return _digest(file, file.stat().st_mtime_ns)

    @app.url_defaults
    def add_version(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint == "static":
            values["v"] = version_of(values["filename"])

    @app.after_request
    def allow_caching(response: Response) -> Response:
        if request.endpoint != "static" or response.status_code not in (200, 304):
            return response
        # During an upgrade, a process of one version may be asked for a file of the other.
        if request.view_args and request.args.get("v") == version_of(request.view_args["filename"]):
            cache = response.cache_control
            cache.no_cache, cache.public, cache.immutable = None, True, True
            cache.max_age = int(_CACHE_LIFE.total_seconds())
        return response


@lru_cache(maxsize=256)
def _digest(file: Path, _changed_at: int) -> str:
    return sha256(file.read_bytes()).hexdigest()[:12]
