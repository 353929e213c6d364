from .simulator import Market as Market
