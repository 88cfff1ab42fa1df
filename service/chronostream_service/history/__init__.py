"""A session's history and retained frames in the store: the mapper writes them, and gateways read them."""
