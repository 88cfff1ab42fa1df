"""Pictures and phrases as vectors in one space, by SigLIP."""
