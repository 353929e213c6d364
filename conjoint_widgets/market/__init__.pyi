from .imported import read_part_worths as read_part_worths
from .pricing import smooth_curve as smooth_curve
from .scenarios import Scenarios as Scenarios
from .scenarios import read_scenarios as read_scenarios
from .search import Search as Search
from .simulator import Market as Market
