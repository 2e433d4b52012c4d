"""The admin's pages, API and commands for members, iterations and roster files."""
