"""The chance that a track is one real thing, from the evidence for it.

The weights are log-odds. `chronostream bench real` says how many objects at 0.9 or more are real.
"""

import math

from chronostream_memory.tracking.state.parts import Identity, Shape

_PRIOR = -0.6
_SCORE = 1.6  # Of its detections' mean score.
_SIGHTINGS, _MOST_SIGHTINGS = 0.5, 20  # Of their logarithm. A detector that is wrong stays wrong, so it ends.
_VIEWPOINT = 0.25
_MISSED = -2.0  # Of the share of its chances at which it was not detected.
_ESTIMATED = -2.0  # Of the share of its outline that had no depth.
_FURNISHING, _MOST_EVIDENCE = 0.9, 6.0  # Of the logarithm of the sum of its scores, which are all low.
_REGION = -1.6  # For a region that no model has named, and less for one that it names surely.


def belief(identity: Identity, shape: Shape, name_score: float) -> float:
    if shape.given and identity.sightings:
        return 1.0
    sightings = max(identity.sightings, 1)
    missed = max(0.0, 1 - sightings / max(identity.chances, 1))
    log_odds = _VIEWPOINT * len(identity.viewpoints) + _MISSED * missed
    log_odds += _REGION * identity.region * (1 - name_score)
    if identity.furnishing:
        log_odds += _FURNISHING * math.log(min(identity.evidence, _MOST_EVIDENCE))
    else:
        log_odds += (
            _PRIOR
            + _SCORE * identity.evidence / sightings
            + _SIGHTINGS * math.log(min(sightings, _MOST_SIGHTINGS))
            + _ESTIMATED * (1 - shape.observed)
        )
    return round(1 / (1 + math.exp(-log_odds)), 2)
