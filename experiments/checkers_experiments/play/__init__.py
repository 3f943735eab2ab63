"""Playing and watching games, on a local web page or in the terminal."""
