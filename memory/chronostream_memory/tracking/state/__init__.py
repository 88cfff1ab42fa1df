"""What the fold keeps between inputs, and how that is stored."""
