"""Alpha-beta: an evaluation, a transposition table, the search, and the bot that runs it."""
