from tests.support import needs

needs.module("mujoco")
