"""The text model, which guesses a component from a bug's summary."""
