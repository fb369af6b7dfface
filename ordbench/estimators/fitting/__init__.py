"""From rows to a solution: the solver, and the loops over fits that lie outside the kernel."""
