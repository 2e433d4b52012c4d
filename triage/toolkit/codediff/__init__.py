"""Code diffs: producing generated code, comparing it by function, and reporting the result."""
