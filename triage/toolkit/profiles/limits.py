"""Size, time and memory limits for profiles. Keep docs/limits.md in step."""

MAX_FILE_BYTES = 500_000_000
# The total unpacked from one file, which also stops an archive of many small zip bombs.
MAX_UNPACKED_BYTES = 1_000_000_000
# Real profiles shrink to a tenth or a hundredth; deflate can reach a thousandth.
MAX_EXPANSION = 500
# Up to this size, any expansion is harmless.
FREE_EXPANSION_BYTES = 20_000_000
MAX_PACKINGS = 3
MAX_ARCHIVE_ENTRIES = 1_000
MAX_LINE_BYTES = 5_000_000
# Samplers truncate stacks at about a thousand frames.
MAX_STACK_DEPTH = 20_000
# Default limits of the child process, which a setting or an option can override.
READ_SECONDS = 120
READ_MEGABYTES = 2_000
