from .read import read_answers as read_answers
from .read import read_study_answers as read_study_answers
from .simulate import simulate_answers as simulate_answers
from .simulate import simulate_respondents as simulate_respondents
