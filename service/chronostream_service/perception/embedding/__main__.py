"""Brings the package's own embeddings of the vocabulary up to date."""

from chronostream_service.perception.embedding import captions
from chronostream_service.perception.embedding.siglip import Siglip
from chronostream_service.perception.settings import PerceptionSettings

if __name__ == "__main__":
    captions.write(captions.PACKAGED, Siglip(PerceptionSettings()).captions)
