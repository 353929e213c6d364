from .make import design_job as design_job
from .make import make_design as make_design
