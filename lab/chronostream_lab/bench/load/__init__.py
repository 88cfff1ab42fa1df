"""`chronostream bench load`: how cost grows with the job, and what one tenant can do to another."""
