"""Features, embeddings and models that tell scams from ordinary accounts.

Nothing is imported here, so that `features` and `risk` load without the learning libraries.
"""
