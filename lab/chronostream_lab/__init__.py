"""Simulation, benchmarks, training and evaluation. Nothing here runs in a deployment."""
