"""How large a listing and a result may be. docs/limits.md states each figure."""

MAX_LISTING_BYTES = 4_000_000_000
TOOL_SECONDS = 1_800

# Both as it comes and unpacked.
MAX_RESULT_BYTES = 50_000_000
# Counted by their brackets and commas, before the parser takes memory for them.
MAX_RESULT_VALUES = 2_000_000
MAX_TOTALS = 2_000
MAX_FUNCTIONS = 20_000
MAX_MISSES = 5_000
MAX_NOTES = 100
MAX_NAME_LENGTH = 1_000
MAX_TEXT_LENGTH = 4_000
MAX_FIGURE = 10**15

DEFAULT_EXAMPLES = MAX_EXAMPLES = MAX_FUNCTIONS
# The most changed functions keep all their lines, and the others those around each change.
WHOLE_EXAMPLES = 200
# Of those others together.
MAX_RESULT_LINES = 500_000
MAX_EXAMPLE_LINES = 2_000
MAX_LINE_LENGTH = 300

# llvm-mca takes far longer over an instruction than comparing it does.
MAX_ESTIMATES_PER_INPUT = 50
MAX_ESTIMATED_INSTRUCTIONS = 2_000
