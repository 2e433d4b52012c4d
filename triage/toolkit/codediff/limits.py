"""Size limits for listings and results. docs/limits.md states each figure."""

MAX_LISTING_BYTES = 4_000_000_000
TOOL_SECONDS = 1_800

# Applies both before and after decompression.
MAX_RESULT_BYTES = 50_000_000
# Estimated from brackets and commas, before the parser allocates memory for them.
MAX_RESULT_VALUES = 2_000_000
MAX_TOTALS = 2_000
MAX_FUNCTIONS = 20_000
MAX_MISSES = 5_000
MAX_NOTES = 100
MAX_NAME_LENGTH = 1_000
MAX_TEXT_LENGTH = 4_000
MAX_FIGURE = 10**15

DEFAULT_EXAMPLES = MAX_EXAMPLES = MAX_FUNCTIONS
# This many of the most changed functions keep all their lines. The rest keep only excerpts.
WHOLE_EXAMPLES = 200
# The total for all excerpts.
MAX_RESULT_LINES = 500_000
MAX_EXAMPLE_LINES = 2_000
MAX_LINE_LENGTH = 300

# llvm-mca takes far longer per instruction than comparing does.
MAX_ESTIMATES_PER_INPUT = 50
MAX_ESTIMATED_INSTRUCTIONS = 2_000
