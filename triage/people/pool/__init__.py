"""The pool of profilers: roster, iterations, absences, component coverage and the rotation."""
