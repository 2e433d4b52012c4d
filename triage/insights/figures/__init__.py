"""Turns sums into figures: a sentence, a chart and a table each. No database is used here."""
