"""`edgekern tune`: finds the fastest answers to a model's choices (docs/tuning.md).

A *trial* is one build of the whole model, with another alternative at each of many choices. Each
is judged by the times of its own steps, which run among the others just as they will in use.
"""
