"""statsmodels' OrderedModel."""

import numpy as np
from statsmodels.miscmodels.ordinal_model import OrderedModel

import ordbench


class Ordered:
    """statsmodels' OrderedModel, fitted by BFGS."""

    def __init__(self, link="logit", max_iter=500):
        if link not in ("logit", "probit"):
            raise ValueError(f'link must be "logit" or "probit", not {link!r}')
        self.link = link
        self.max_iter = max_iter

    def fit(self, X, y):
        model = OrderedModel(y, X, distr=self.link)
        self.result = model.fit(method="bfgs", maxiter=self.max_iter, disp=False)
        return self

    def predict_proba(self, X):
        return self.result.model.predict(self.result.params, exog=X)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def estimates(model):
    result = model.result
    p = result.model.k_vars
    # statsmodels stores the first cutpoint, then the logarithms of the gaps.
    first, gaps = result.params[p], np.exp(result.params[p + 1 :])
    cutpoints = np.cumsum([first, *gaps])
    if result.normalized_cov_params is None:
        return ordbench.Estimates(result.params[:p], cutpoints, model.link)
    jacobian = np.tril(np.tile([1, *gaps], (len(cutpoints), 1)))
    variances = np.diag(jacobian @ result.cov_params()[p:, p:] @ jacobian.T)
    return ordbench.Estimates(
        result.params[:p], cutpoints, model.link, result.bse[:p], np.sqrt(variances)
    )


@ordbench.hookimpl
def ordbench_methods():
    yield ordbench.Method("statsmodels", Ordered, estimates, consecutive_labels=True)
