"""The causal spatio-temporal graph, and the fold that builds it from inputs."""
