"""Self-play algorithms. Each is one file, run by the outer loop in `checkers_experiments`."""
