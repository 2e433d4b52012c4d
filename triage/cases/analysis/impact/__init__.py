"""The impact questions, whose score suggests a priority."""
