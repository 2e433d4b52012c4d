"""Notifications for a chat room, sent to a Slack-compatible webhook."""
