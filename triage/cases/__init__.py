"""Our record of each bug: shared code here, and sub-folders for its steps, lists and sync."""
