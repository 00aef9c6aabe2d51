"""The command `rbf-evo`. Each subcommand is a module here with `run(arguments)`."""
