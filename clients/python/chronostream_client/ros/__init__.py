"""ROS messages as frames, for the bag reader and the live node alike. Nothing here needs ROS."""
