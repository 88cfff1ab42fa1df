"""`chronostream bench places`: coming back to a place, and not mistaking another for it."""
