"""Print the folder, relative to an install prefix, in which this Python looks for packages."""

import os
import site
import sys

prefix = os.path.normpath(sys.argv[1])
searched = [p for p in site.getsitepackages() if p.startswith(os.path.join(prefix, "lib"))]
fallback = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
print(os.path.relpath(searched[0], prefix) if searched else fallback)
