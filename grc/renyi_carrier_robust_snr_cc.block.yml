id: renyi_carrier_robust_snr_cc
label: Carrier-Robust SNR
category: '[Renyi]'
flags: [python, cpp]

parameters:
- id: constellation
  label: Constellation
  dtype: raw
  default: '"auto"'
  options: ['"auto"', '"bpsk"', '"qpsk"', '"8psk"', '"16psk"', '"16qam"', '"32qam"', '"64qam"', '"128qam"', '"256qam"', '"1024qam"', '"16apsk"', '"32apsk"', '"dvbs2x"']
  option_labels: [Automatic, BPSK, QPSK, 8PSK, 16PSK, 16QAM, 32QAM, 64QAM, 128QAM, 256QAM, 1024QAM, 16APSK, 32APSK, DVB-S2X]
- id: window
  label: Window (symbols)
  dtype: int
  default: '4096'
- id: hop
  label: Hop (symbols)
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'none' if hop else 'part' }
- id: smoothing
  label: Smoothing (windows)
  dtype: int
  default: '0'
  hide: ${ 'none' if smoothing else 'part' }
- id: lags
  label: Lags
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'none' if lags else 'part' }
- id: refine
  label: Refine
  category: Advanced
  dtype: bool
  default: 'True'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'part' if refine else 'none' }
- id: probabilities
  label: Probabilities
  category: Advanced
  dtype: raw
  default: 'None'
  hide: part

inputs:
- domain: stream
  dtype: complex
- id: set_constellation
  domain: message
  optional: true

outputs:
- domain: stream
  dtype: complex
- id: report
  domain: message
  optional: true

asserts:
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }
- ${ 0 <= lags <= 65536 }
- ${ smoothing >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.carrier_robust_snr_cc(${constellation}, ${window}, hop=${hop}, lags=${lags},
    refine=${refine}, smoothing=${smoothing}, probabilities=${probabilities})
  callbacks:
  - set_constellation(${constellation}, ${probabilities})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})
  - set_lags(${lags})
  - set_refine(${refine})

cpp_templates:
  includes: ['#include <gnuradio/renyi/carrier_robust_snr_cc.h>', '#include <gnuradio/renyi/candidates.h>']
  declarations: gr::renyi::carrier_robust_snr_cc::sptr ${id};
  make: |-
    <% from gnuradio.renyi import _grc %>this->${id} = gr::renyi::carrier_robust_snr_cc::make(
        ${_grc.cpp_candidates(constellation, probabilities)}, ${window}, ${hop}, ${lags},
        ${_grc.cpp(refine)}, ${smoothing});
  callbacks:
  - <% from gnuradio.renyi import _grc %>set_constellation(${_grc.cpp_candidates(constellation, probabilities)})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})
  - set_lags(${lags})
  - set_refine(${refine})
  packages: [renyi REQUIRED COMPONENTS blocks]
  link: ['renyi::blocks']

documentation: |-
  Measures Es/N0 in line, at any carrier offset. It replaces the MPSK SNR Estimator.

  Put it after symbol synchronisation and before the carrier loop, at one sample per symbol. Samples and tags pass unchanged and undelayed.

  The first sample after each window gets the tags snr (dB), snr_std_db, snr_status and snr_frequency_offset (cycles per symbol, modulo one over the constellation's symmetry). A mismatch or invalid window gets snr_status alone.

  Distortion and interference count as noise. Slow fades, slow phase, DC, gaps and impulses do not.

  Constellation: pick one, or type a name in quotes ("16apsk-3/4"), a list of names to choose among, a list of points, or the ID of a Constellation Object. Automatic chooses among the standard ones in every window, at several times the CPU cost.

  Window: symbols per estimate. 4096 give about 0.07 dB on a strong signal, and a quarter as many twice that.

  Hop: symbols between window starts. 0 is back to back; less than the window overlaps; more skips symbols, which caps the CPU cost.

  Smoothing: windows to average, weighted by their standard errors. The average restarts when the SNR steps. 0 is off.

  Lags: diagonals of sample pairs. 0 lets each window choose. With 8 or fewer, the checks also look at fewer samples, which is faster.

  Refine: No gives the entropy estimate, or a mismatch where the error is too far from Gaussian for it. It is less precise, and no faster.

  Probabilities: how often each point is sent, for shaped constellations.

  report: a dict per window, with snr_db, std_db, status, cause, impairments, rejected_fraction, pvalue, signal_power, noise_power, constellation, frequency_offset, standing_still and the window's offset. The status is ok, no_signal, above_range (over 50 dB), mismatch (the samples cannot support a number, and cause says why) or invalid (a NaN). With the last two, snr_db is NaN.

  set_constellation: takes a name, a complex vector or a constellation object, from the next window on.

file_format: 1
