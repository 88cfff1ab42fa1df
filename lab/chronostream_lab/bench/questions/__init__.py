"""How well and how fast questions are answered, through the REST API. Each part gives a list of figures."""
