"""The gateway: it authenticates, checks and stores inputs, and answers. Any replica serves any request."""
