import numpy as np
import pytest
from scipy.special import softmax
from studies import PHONE_WORTHS, PHONES

import conjoint_widgets as cw


@pytest.mark.parametrize("noise", [1.0, 0.5])
def test_choices_follow_the_logit_of_the_part_worths_over_the_noise(noise):
    design = cw.Design(PHONES, np.array([[[[0, 0, 3], [1, 2, 0]]]]))
    answers = cw.simulate_answers(
        design, cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=40_000), noise=noise
    )
    shares = np.bincount(answers.chosen % 3) / answers.n_tasks
    np.testing.assert_allclose(shares, softmax(np.array([-0.2, 0.6, 0.2]) / noise), atol=0.008)


def test_segments_have_their_sizes_and_their_own_part_worths():
    people = cw.simulate_respondents(PHONES, [{"Brand": {"A": 3}}, {"Brand": {"C": 3}}], respondents=[5, 7])
    assert people.respondents.traits["segment"].tolist() == [1] * 5 + [2] * 7
    np.testing.assert_allclose(people.part_worths["Brand"].iloc[[0, -1]], [[2, -1, -1], [-1, -1, 2]])


def test_part_worths_of_the_wrong_length_are_refused():
    with pytest.raises(cw.ConjointError, match="one number for each"):
        cw.simulate_respondents(PHONES, {"Brand": [1, 2]})
