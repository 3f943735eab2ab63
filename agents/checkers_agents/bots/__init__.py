"""The named opponents, each with a version that fixes its play."""
