"""Why the model gave no reply. Each message names the cause and the fix."""

from chronostream_service.problems import ProblemError


class ModelError(ProblemError):
    status = 503
    code = "model_unavailable"

    def __init__(self, detail: str) -> None:
        super().__init__(self.status, self.code, detail, {"Retry-After": "2"} if self.status == 503 else None)


class ModelBusy(ModelError):
    code = "model_busy"


class ModelTimeout(ModelError):
    code = "model_timeout"


class PromptTooLong(ModelError):
    status = 422
    code = "prompt_too_long"


class BadPicture(ModelError):
    status = 422
    code = "bad_image"
