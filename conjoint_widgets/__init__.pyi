from .answers import *  # noqa: F403
from .charts import *  # noqa: F403
from .checks import *  # noqa: F403
from .core import *  # noqa: F403
from .design import *  # noqa: F403
from .fit import *  # noqa: F403
from .market import *  # noqa: F403
from .report import *  # noqa: F403
from .results import *  # noqa: F403
from .widgets import *  # noqa: F403

__version__: str
