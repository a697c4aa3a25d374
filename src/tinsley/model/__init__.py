"""Parameters, nodes and likelihoods, and the graph that joins them."""
