"""Times every function, through every interface, on inputs that nothing was tuned to."""
