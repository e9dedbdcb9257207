"""Effects, tests and intervals, which `ordlib.inference` offers."""
