"""Nominated bugs, and the decision whether each needs an analysis."""
