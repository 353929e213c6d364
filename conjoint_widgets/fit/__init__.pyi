from .mnl import fit_mnl as fit_mnl
from .mnl import mnl_job as mnl_job
from .mnl_result import LogitFit as LogitFit
from .scores import prediction_scores as prediction_scores
