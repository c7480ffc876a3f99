"""For users to check, time and prepare the kernels on their own machine."""
