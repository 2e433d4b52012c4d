"""The demo: a complete installation on the fake servers, with made-up people."""
