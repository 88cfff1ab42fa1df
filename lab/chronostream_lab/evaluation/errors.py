from chronostream_client import ChronostreamError


class EvaluationError(ChronostreamError):
    """The run cannot go on. Its text names the cause and the fix."""
