from .simulate import simulate_answers as simulate_answers
from .simulate import simulate_respondents as simulate_respondents
