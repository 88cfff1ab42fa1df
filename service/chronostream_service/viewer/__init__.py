"""The viewer: a static page, and the reads that it needs beyond the API."""
