"""Size limits for builds. docs/limits.md has the same figures."""

MAX_DOWNLOAD_BYTES = 4_000_000_000
MAX_REDIRECTS = 5
# How long a server may be silent. `lib/http.py` derives the deadline of the whole reply from it.
TIMEOUT_SECONDS = 300
MAX_UNPACKED_BYTES = 16_000_000_000
MAX_ENTRIES = 200_000
MAX_DEPTH = 100
