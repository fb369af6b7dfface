"""A study whose names could be mistaken for markup, formulas or control codes."""

import numpy as np
import pandas as pd

import ordbench

HOSTILE = ["=1+1", "<script>alert(1)</script>", "[bold]a|b_c*d*[/]", r"$\frac{%&#~^", "\x1b[31m漢"]
NAME = "@<img src=//example.invalid/x>"


def hostile():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    labels = np.array(HOSTILE)[np.digitize(x + rng.normal(size=200), [-1, -0.3, 0.3, 1])]
    table = {"path": pd.DataFrame({HOSTILE[1]: x, "y": labels}), "name": NAME}
    plugins = ["newton-logistic", {r"_-$\bad{": ordbench.OneVsRest()}]
    return {
        "plugins": plugins,
        "data": table,
        "target": "y",
        "order": HOSTILE,
        "seeds": 3,
        "out": "out",
    }
