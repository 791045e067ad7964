"""Work on single elements, in a form that can be merged: the loops and epilogues of a model."""
