"""How the project plays games: any agent as a `Player`, and the `Arena` in which players move."""
