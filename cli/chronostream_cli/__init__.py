"""The `chronostream` command: one thin module a command, each importing lazily."""
