# Everything that the iteration in _newton.pyx works with. docs/kernel.md has the notation.

include "vectors.pxi"
include "threads.pxi"
include "links.pxi"
include "matrix.pxi"
include "rows.pxi"
include "terms.pxi"
include "design.pxi"
include "family.pxi"
include "likelihood.pxi"
include "system.pxi"
include "penalties.pxi"
include "elastic_net.pxi"
include "model.pxi"
include "probabilities.pxi"
include "inputs.pxi"

# Each family adds itself to FAMILIES.
include "family_cumulative.pxi"
include "family_nonparallel.pxi"
include "family_stacked.pxi"
include "family_continuation.pxi"
include "family_adjacent.pxi"
