"""The mapper: it leases sessions, folds their inputs into memory, and commits what changed."""
