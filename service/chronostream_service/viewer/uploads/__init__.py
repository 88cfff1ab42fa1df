"""A recording that the page sends as one file, which becomes a session."""
