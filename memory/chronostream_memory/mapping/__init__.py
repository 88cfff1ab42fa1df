"""Where the cameras are in the map, and the surfaces that they have swept."""
