"""The gateway, the mapper, the stores and the model workers."""
