"""The first sync and an idle one, compared with a bare download of the same bugs."""
