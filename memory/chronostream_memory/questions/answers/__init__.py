"""One function for each operation: `(inquiry, operation) -> Finding`."""
