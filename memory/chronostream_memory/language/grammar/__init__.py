"""From English to phrases, and from noun phrases to descriptions. `phrases.py` runs the steps in order."""
