id: renyi_probe_snr_f
label: Soft Symbol SNR Probe
category: '[Renyi]'
flags: [python, cpp]

parameters:
- id: constellation
  label: Levels
  dtype: raw
  default: '"auto"'
  options: ['"auto"', '"bpsk"', '"4pam"', '"ook"']
  option_labels: [Automatic, Two, Four, On and off]
- id: window
  label: Window (symbols)
  dtype: int
  default: '4096'
  hide: ${ 'all' if length_tag_key else 'none' }
- id: hop
  label: Hop (symbols)
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'all' if length_tag_key else 'none' if hop else 'part' }
- id: smoothing
  label: Smoothing (windows)
  dtype: int
  default: '0'
  hide: ${ 'none' if smoothing else 'part' }
- id: length_tag_key
  label: Length Tag Key
  category: Advanced
  dtype: string
  default: ''
  hide: ${ 'none' if length_tag_key else 'part' }

inputs:
- domain: stream
  dtype: float
- id: set_constellation
  domain: message
  optional: true

outputs:
- label: snr_db
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true
- id: snr
  domain: message
  optional: true
- id: signal
  domain: message
  optional: true
- id: noise
  domain: message
  optional: true

asserts:
- ${ 64 <= window <= 2**24 }
- ${ hop >= 0 }
- ${ smoothing >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.probe_snr_f(${constellation}, ${window}, hop=${hop},
    length_tag_key=${length_tag_key}, smoothing=${smoothing})
  callbacks:
  - set_constellation(${constellation})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})

cpp_templates:
  includes: ['#include <gnuradio/renyi/probe_snr_f.h>', '#include <gnuradio/renyi/candidates.h>']
  declarations: gr::renyi::probe_snr_f::sptr ${id};
  make: |-
    <% from gnuradio.renyi import _grc %>this->${id} = gr::renyi::probe_snr_f::make(
        ${_grc.cpp_candidates(constellation)}, ${window}, ${hop}, 0, true,
        ${_grc.cpp(length_tag_key)}, ${smoothing});
  callbacks:
  - <% from gnuradio.renyi import _grc %>set_constellation(${_grc.cpp_candidates(constellation)})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})
  packages: [renyi REQUIRED COMPONENTS blocks]
  link: ['renyi::blocks']

documentation: |-
  Measures the SNR of an eye, with an error bar, on real soft symbols: the power of the levels over that of the error.

  Put it after symbol synchronisation, at one sample per symbol. It needs no gain control and no DC blocker.

  On the real part of locked BPSK the reading is Es/N0 + 3 dB, since the noise in Q is gone. On the soft bits of QPSK it is Es/N0. Behind an FM discriminator it is no Es/N0 of the radio signal.

  Levels: pick a number of them, or type a list such as [-3, -1, 1, 3].

  The other parameters and the ports are those of the SNR Probe.

file_format: 1
