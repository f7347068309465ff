id: renyi_probe_snr_c
label: SNR Probe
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
- id: carrier_locked
  label: Carrier Locked
  category: Advanced
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'none' if carrier_locked else 'part' }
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
- id: vlen
  label: Subcarriers
  dtype: int
  default: '1'
  hide: ${ 'none' if vlen > 1 else 'part' }
- id: length_tag_key
  label: Length Tag Key
  category: Advanced
  dtype: string
  default: ''
  hide: ${ 'none' if length_tag_key else 'part' }
- id: constellation_tag_key
  label: Constellation Tag Key
  category: Advanced
  dtype: string
  default: ''
  hide: ${ 'none' if constellation_tag_key else 'part' }

inputs:
- domain: stream
  dtype: complex
  vlen: ${ vlen }
- id: set_constellation
  domain: message
  optional: true

outputs:
- label: snr_db
  domain: stream
  dtype: float
  vlen: ${ vlen }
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
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }
- ${ 0 <= lags <= 65536 }
- ${ smoothing >= 0 }
- ${ 1 <= vlen <= 65536 }

templates:
  imports: from gnuradio import renyi
  make: renyi.probe_snr_c(${constellation}, ${window}, hop=${hop}, lags=${lags},
    carrier_locked=${carrier_locked}, refine=${refine}, vlen=${vlen},
    length_tag_key=${length_tag_key}, constellation_tag_key=${constellation_tag_key},
    smoothing=${smoothing}, probabilities=${probabilities})
  callbacks:
  - set_constellation(${constellation}, ${probabilities})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})
  - set_carrier_locked(${carrier_locked})
  - set_lags(${lags})
  - set_refine(${refine})

cpp_templates:
  includes: ['#include <gnuradio/renyi/probe_snr_c.h>', '#include <gnuradio/renyi/candidates.h>']
  declarations: gr::renyi::probe_snr_c::sptr ${id};
  make: |-
    <% from gnuradio.renyi import _grc %>this->${id} = gr::renyi::probe_snr_c::make(
        ${_grc.cpp_candidates(constellation, probabilities)}, ${window}, ${hop}, ${lags},
        ${_grc.cpp(carrier_locked)}, ${_grc.cpp(refine)}, ${vlen}, ${_grc.cpp(length_tag_key)},
        ${_grc.cpp(constellation_tag_key)}, ${smoothing});
  callbacks:
  - <% from gnuradio.renyi import _grc %>set_constellation(${_grc.cpp_candidates(constellation, probabilities)})
  - set_window(${window})
  - set_hop(${hop})
  - set_smoothing(${smoothing})
  - set_carrier_locked(${carrier_locked})
  - set_lags(${lags})
  - set_refine(${refine})
  packages: [renyi REQUIRED COMPONENTS blocks]
  link: ['renyi::blocks']

documentation: |-
  Measures Es/N0, with an error bar, on PSK, QAM, APSK or any list of points. It replaces the MPSK SNR Estimator Probe.

  Put it after symbol synchronisation, at one sample per symbol. It needs no gain control and no carrier lock.

  Distortion and interference count as noise. Slow fades, slow phase, DC, gaps and impulses do not.

  Constellation: pick one, or type a name in quotes ("16apsk-3/4"), a list of names to choose among, a list of points, or the ID of a Constellation Object. Automatic chooses among the standard ones in every window, at several times the CPU cost.

  Window: symbols per estimate. 4096 give about 0.07 dB on a strong signal, and a quarter as many twice that.

  Hop: symbols between window starts. 0 is back to back; less than the window overlaps; more skips symbols, which caps the CPU cost.

  Smoothing: windows to average, weighted by their standard errors. The average restarts when the SNR steps. 0 is off.

  Lags: diagonals of sample pairs. 0 lets each window choose. With 8 or fewer, the checks also look at fewer samples, which is faster.

  Refine: No gives the entropy estimate, or a mismatch where the error is too far from Gaussian for it. It is less precise, and no faster.

  Carrier Locked: Yes skips the search for an offset. With Lags 4 and a window of 8192, that is the fastest setting.

  Probabilities: how often each point is sent, for shaped constellations.

  Subcarriers: for OFDM, the vector length; each subcarrier gets its own SNR. The stock equalisers put out hard decisions by default, which read above_range: set enable_soft_output=True on ofdm_equalizer_simpledfe.

  Length Tag Key: if set, each tagged frame gives one estimate.

  Constellation Tag Key: if set, such a tag names the constellation from its sample on.

  snr_db: one float per window; NaN for a mismatch or invalid window. The QT GUI Vector Sink draws the second item of each buffer, so put a Repeat of 2 before it.

  snr, signal, noise: a number in dB per window, as from the stock probe. A mismatch or invalid window sends nothing here.

  report: a dict per window, with snr_db, std_db, status, cause, impairments, rejected_fraction, pvalue, signal_power, noise_power, constellation, frequency_offset, standing_still and the window's offset. The status is ok, no_signal, above_range (over 50 dB), mismatch (the samples cannot support a number, and cause says why) or invalid (a NaN). With the last two, snr_db is NaN.

  set_constellation: takes a name, a complex vector or a constellation object, from the next window on.

file_format: 1
