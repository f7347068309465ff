"""The public names of the array API."""

from ._coherence import *  # noqa: F403
from ._constellations import *  # noqa: F403
from ._diagnosis import *  # noqa: F403
from ._information import *  # noqa: F403
from ._potential import *  # noqa: F403
from ._snr import *  # noqa: F403
from ._survey import *  # noqa: F403
from ._waveform import *  # noqa: F403
