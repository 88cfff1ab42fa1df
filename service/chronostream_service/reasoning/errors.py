"""Why the model gave no reply. Each message names the cause and the mend."""


class ModelError(Exception):
    """`status` and `code` are those of the problem that a client gets."""

    status = 503
    code = "model_unavailable"


class ModelBusy(ModelError):
    code = "model_busy"


class ModelTimeout(ModelError):
    code = "model_timeout"


class CallerLeft(ModelError):
    status = 499
    code = "caller_left"


class PromptTooLong(ModelError):
    status = 422
    code = "prompt_too_long"


class BadPicture(ModelError):
    status = 422
    code = "bad_image"
