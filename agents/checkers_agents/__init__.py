"""Bots, networks, search, learners and tablebases for `checkers_env`."""
