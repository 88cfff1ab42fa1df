"""`chronostream bench memory`: the fold, scored against the truth of simulated episodes."""
