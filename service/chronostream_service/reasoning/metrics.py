"""What the model costs, and how well its caches serve."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("chronostream_model_requests", "Requests to the model server.", ["purpose", "outcome"])
SECONDS = Histogram(
    "chronostream_model_request_seconds",
    "From sending a request to the model's reply.",
    ["purpose"],
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80),
)
TOKENS = Counter(
    "chronostream_model_tokens",
    "Tokens as the server counts them. `cached` is the part of `prompt` that its prefix cache held.",
    ["kind"],
)
IMAGES = Counter(
    "chronostream_model_images",
    "Images in answered requests: `sent` in full, or a `cache_hit` that travelled as an id alone.",
    ["how"],
)
RETRIES = Counter("chronostream_model_retries", "Requests that were made again.", ["reason"])
PENDING = Gauge("chronostream_model_pending", "Answers and directives under way or waiting for a turn.")
