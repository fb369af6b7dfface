"""What one would write instead of `ordbench run --data` and `ordbench predict`, for sweep.py."""

import sys

import pandas as pd
from skordinal.classifiers import POM

command, path = sys.argv[1:]
X = pd.read_csv(path)
y = X.pop("y")
if command == "predict":
    pd.DataFrame(POM(tol=1e-14).fit(X, y).predict_proba(pd.read_csv(path)[X.columns])).to_csv(
        sys.stdout
    )
else:
    from sklearn.model_selection import StratifiedShuffleSplit, cross_validate

    metrics = ["accuracy", "neg_mean_absolute_error", "neg_log_loss"]
    splits = StratifiedShuffleSplit(30, test_size=0.25)
    print(pd.DataFrame(cross_validate(POM(tol=1e-14), X, y, cv=splits, scoring=metrics)).mean())
