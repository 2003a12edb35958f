"""What only Linux offers. A port to another system would fill in these modules, and change nothing else."""
