"""How nodes run on a GPU: the method of each, and how it is shared out among threads."""
