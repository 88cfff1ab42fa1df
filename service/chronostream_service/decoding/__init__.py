"""From a client's bytes to the memory's inputs: checked by a gateway, kept in an inbox, and decoded."""
