"""Size limits for builds. docs/limits.md has the same figures."""

MAX_DOWNLOAD_BYTES = 4_000_000_000
MAX_REDIRECTS = 5
# How long a server may be silent. `lib/http.py` derives the deadline of the whole reply from it.
TIMEOUT_SECONDS = 300
MAX_UNPACKED_BYTES = 16_000_000_000
MAX_ENTRIES = 200_000
MAX_DEPTH = 100
MAX_CACHE_BYTES = 20_000_000_000
MAX_CACHE_IDLE_SECONDS = 30 * 24 * 3600
# A build stays this long even in a full cache, for the script that got its path from --fetch-only.
CACHE_GRACE_SECONDS = 3600
