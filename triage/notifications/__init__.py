"""Emails and chat posts: digests, notifications and invitations. No other feature calls it."""
