"""ChronoReplay's recipe, and episodes for it from the memory's own sessions."""
