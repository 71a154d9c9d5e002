"""`reconstruct`: can a person's face be recovered from a model, or from stored templates?"""
