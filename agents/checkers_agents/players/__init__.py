"""Agents' names, networks and users' files as agents, and the player that times them."""
