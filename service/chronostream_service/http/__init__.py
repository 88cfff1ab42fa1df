"""What every role's HTTP server shares: hosting, middleware, credentials, errors and health."""
