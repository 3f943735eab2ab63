"""Training runs, matches, statistics and the `checkers` command."""
