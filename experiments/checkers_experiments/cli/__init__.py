"""The `checkers` command: one module a subcommand, each with `main(arguments)`."""
