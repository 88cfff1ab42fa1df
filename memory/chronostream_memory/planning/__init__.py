"""Goals into verified pick-and-place actions. Everything here is in the map frame, where z is up."""
