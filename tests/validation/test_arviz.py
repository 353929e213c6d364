import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import phone_answers

import conjoint_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")


@pytest.fixture(scope="module")
def fit():
    answers = phone_answers(respondents=40)
    people = replace(answers.respondents, traits=pd.DataFrame({"Region": ["North", "South"] * 20}))
    return cw.fit_hb(replace(answers, respondents=people), covariates=["Region"], draws=100)


def test_arviz_reads_the_draws_and_agrees_with_our_diagnostics(fit):
    import arviz

    data = cw.to_arviz(fit, respondents=True)
    assert data["posterior"]["level"].values.tolist()[:2] == ["Brand: A", "Brand: B"]
    for index, name in enumerate(["mean", "sd"]):
        np.testing.assert_allclose(arviz.rhat(data)[name], fit.r_hat[index], atol=0.005)
        np.testing.assert_allclose(arviz.ess(data)[name], fit.ess[index], rtol=0.1)
    np.testing.assert_allclose(
        data["respondents"]["part_worth"].mean(["chain", "draw"]), fit.part_worths, atol=1e-4
    )
    effects = data["covariates"]["effect"].mean(["chain", "draw"]).values.ravel()
    np.testing.assert_allclose(effects, fit.covariate_effects()["effect"], atol=1e-4)
    assert "respondents" not in cw.to_arviz(fit)


def test_without_arviz_the_error_says_how_to_install_it(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(cw.ConjointError, match="pip install arviz"):
        cw.to_arviz(fit)
