# The same kernel, which setup.py compiles for another instruction set.
include "_newton.pyx"
