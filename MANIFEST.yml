title: gr-renyi
version: 0.1.0
brief: SNR, coherence and dependence with error bars
tags:
  - sdr
  - snr
  - measurement
  - coherence
  - satellite
author:
  - The gr-renyi maintainers
copyright_owner:
  - The gr-renyi maintainers
license: GPL-3.0-or-later
gr_supported_version:
  - '3.10'
description: |-
  Blocks that tell how good a signal is, with an error bar, and why. They read Es/N0 and C/N0 before
  the carrier locks, survey every burst and carrier in a band, and measure coherence, power and
  dependence through impulses. A meter and a logger take the reports of each.
file_format: 1
