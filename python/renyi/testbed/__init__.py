"""The channel testbed: every estimator against its rivals and its bound."""

from .._executors import local_dask as local_dask
from .bounds import *  # noqa: F403
from .channels import *  # noqa: F403
from .distributions import *  # noqa: F403
from .estimation import *  # noqa: F403
from .flowgraph import *  # noqa: F403
from .impaired_links import *  # noqa: F403
from .impairments import *  # noqa: F403
from .plots import *  # noqa: F403
from .results import *  # noqa: F403
from .scenarios import *  # noqa: F403
from .scenes import *  # noqa: F403
from .sources import *  # noqa: F403
from .sweeps import *  # noqa: F403
from .thesis import *  # noqa: F403
