"""The compiled alpha-beta search and its parts. `bots/alphabeta.py` makes a player of them."""
