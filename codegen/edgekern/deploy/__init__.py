"""From a `.pte` to a running program: compile, build, run, measure and describe. Internal."""
