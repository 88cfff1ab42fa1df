"""The vision-language model: what it is shown, how it is called, and how its replies are read."""
