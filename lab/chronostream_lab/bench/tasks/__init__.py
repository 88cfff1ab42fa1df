"""Tasks for the simulated robot, closed loop, judged from the simulator's state."""
