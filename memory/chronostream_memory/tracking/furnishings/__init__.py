"""Furnishings: what a detector finds in a room, and regions miss.

Their boxes are estimates, so they are kept apart from the tracks that have a measured surface: they correct
no pose, and are never said to have moved.

placing: a detection in 3D. survey: which track it is. listing: which tracks are listed.
"""
