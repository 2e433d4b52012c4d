"""Today's code beside the last release, in one run: `python -m benchmarks.release [NAME...]`.

Each module here is one benchmark, with a function `measure(versions)` that yields `Figure`s.
`harness/` installs and drives either version through its commands and over HTTP.
"""
