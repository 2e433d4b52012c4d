"""The demo: a complete installation on the fake servers, with made-up people."""

from triage.sandbox.demo.installation import running_demo

__all__ = ["running_demo"]
