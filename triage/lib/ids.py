"""The largest id that an integer column holds, and so the largest that we accept."""

MAX_ID = 2**31 - 1
