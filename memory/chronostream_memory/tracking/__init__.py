"""The fold's steps for objects: from detections to tracks, and from tracks to events."""
