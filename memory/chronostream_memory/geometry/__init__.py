"""Poses, cameras, boxes and point clouds. Inside the memory, z is up."""
