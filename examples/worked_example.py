"""Three ways to reduce an ordinal problem to logistic regression, on noiseless data.

Without noise the classes are separable, so only the penalty sets the scale of the
parameters. They are printed relative to the first slope.
"""

import numpy as np

from ordbench import CumulativeBinary, OneVsRest, StackedBias

X = np.random.RandomState(69).standard_normal((1000, 2))
y = 1 + np.searchsorted([-2, -1, 2], X @ [-1, 1], side="right")

rest = OneVsRest(alpha=1).fit(X, y)
binary = CumulativeBinary(alpha=1).fit(X, y)
stacked = StackedBias(alpha=1, penalize_cutpoints=True, decision="median").fit(X, y)


def show(name, values):
    print(f"  {name}:", " ".join(f"{value:.5f}" for value in values))


print(f"OneVsRest accuracy: {rest.score(X, y):.3f}")
show("second slopes", rest.coef_[:, 1] / -rest.coef_[:, 0])
show("intercepts", rest.intercept_ / -rest.coef_[:, 0])
print(f"CumulativeBinary accuracy: {binary.score(X, y):.3f}")
print(f"StackedBias accuracy: {stacked.score(X, y):.3f}")
show("cutpoints", stacked.cutpoints_ / -stacked.coef_[0])
show("slopes", stacked.coef_ / -stacked.coef_[0])
