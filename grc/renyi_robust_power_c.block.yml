id: renyi_robust_power_c
label: Robust Power Meter
category: '[Renyi]'
flags: [python, cpp]

parameters:
- id: window
  label: Window (samples)
  dtype: int
  default: '1024'
- id: hop
  label: Hop (samples)
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'none' if hop else 'part' }

inputs:
- domain: stream
  dtype: complex

outputs:
- label: power
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true

asserts:
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.robust_power_c(${window}, hop=${hop})
  callbacks:
  - set_window(${window})
  - set_hop(${hop})

cpp_templates:
  includes: ['#include <gnuradio/renyi/robust_power_c.h>']
  declarations: gr::renyi::robust_power_c::sptr ${id};
  make: |-
    this->${id} = gr::renyi::robust_power_c::make(
        ${window}, ${hop});
  callbacks:
  - set_window(${window})
  - set_hop(${hop})
  packages: [renyi REQUIRED COMPONENTS blocks]
  link: ['renyi::blocks']

documentation: |-
  Measures the power of a stream without its impulses and its DC offset: the noise floor under ignition noise, radar or lightning, or the level of a steady signal.

  Samples about 8 dB or more above the rest count as impulses, and so does a strong burst that fills much less than half of the window. rejected_fraction tells how much was left out. A carrier at 0 Hz counts as DC, so tune off centre.

  Window: samples per reading. In white noise, 1024 give a spread of 0.14 dB.

  Hop: samples between window starts. 0 is back to back; less than the window overlaps; more skips samples and saves CPU.

  power: one float per window, linear, in input units; NaN if the window holds a NaN or an infinity. A Log10 block with n = 10 turns it into dB.

  report: a dict per window, with offset, status, power, power_db and rejected_fraction.

file_format: 1
