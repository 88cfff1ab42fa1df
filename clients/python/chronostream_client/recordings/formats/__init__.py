"""One reader a format: `recognises(files)`, and `read(files, options)`."""
