"""A model as a graph of values and nodes, and the passes that optimise it. It holds no C++."""
