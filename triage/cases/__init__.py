"""Our record of each bug. This folder has what all steps share, and a sub-folder for each step."""
