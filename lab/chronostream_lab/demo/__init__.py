"""`chronostream demo`: a shell game and a robot task, seen from pixels through the real API."""
