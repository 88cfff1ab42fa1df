"""The one error of training."""


class TrainingError(Exception):
    """Its text names the cause and the fix."""
