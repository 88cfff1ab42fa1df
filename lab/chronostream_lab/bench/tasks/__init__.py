"""RoboStream's eight tasks, closed loop, judged from the simulator's state."""
