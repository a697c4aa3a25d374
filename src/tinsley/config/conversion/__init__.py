"""From the input files of Cobaya to ours. Nothing in them is run."""
