"""Monitoring and control for operators: status, pause, outbox admin, metrics and logging."""
