"""`chronostream bench speed`: each row takes a `Setup` and gives its measures."""
