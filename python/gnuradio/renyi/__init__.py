"""The gr-renyi blocks, and every name of the `renyi` array API."""

from renyi import *  # noqa: F403
from renyi import __getattr__, __version__  # noqa: F401

from ._analyzer_block import *  # noqa: F403
from ._blocks import *  # noqa: F403
from ._information_blocks import *  # noqa: F403
from ._message_blocks import *  # noqa: F403
from ._meter_block import *  # noqa: F403
from ._report_logger import *  # noqa: F403
from ._survey_block import *  # noqa: F403
from ._waveform_block import *  # noqa: F403
