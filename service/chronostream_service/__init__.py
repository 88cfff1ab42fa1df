"""The roles (gateway, viewer, mapper, perception) and what they share. `server` puts them together."""
