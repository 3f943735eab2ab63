"""Compiled opponents that need no training and play every rule set."""
