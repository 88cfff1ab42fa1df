"""One function for each operation: `(scene, operation) -> Finding`."""
