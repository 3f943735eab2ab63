"""From the name of an agent to a player: `spec` parses, `loading` loads, and `timed` times."""
