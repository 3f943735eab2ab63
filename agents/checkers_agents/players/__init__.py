"""Agents' names, and networks and users' files as agents."""
