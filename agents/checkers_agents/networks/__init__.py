"""Policy/value models: the contract that all of them keep, the built-in ones, and their files."""
