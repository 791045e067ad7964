"""How nodes run on a GPU: which have kernels, and how each is shared out among threads."""
