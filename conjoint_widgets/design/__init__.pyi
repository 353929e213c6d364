from .arrays import judge_array as judge_array
from .arrays import orthogonal_array as orthogonal_array
from .judge import judge_design as judge_design
from .make import design_job as design_job
from .make import make_design as make_design
