"""The embedded store: one SQLite file, owned by one process.

store: the contract. database: the file, its transactions and its format. rows: sessions, entries and inputs.
reserve: room on a full disk. scrubbing: ridding the file of erased bytes.
"""
