"""Keeps pull requests in sync with the forge, through webhooks and polling."""
