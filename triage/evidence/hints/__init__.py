"""Component hints, from the code in a bug's profile and from similar earlier bugs."""
