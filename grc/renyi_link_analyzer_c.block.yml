id: renyi_link_analyzer_c
label: Link Analyzer
category: '[Renyi]'
flags: [python]

parameters:
- id: constellation
  label: Constellation
  dtype: raw
  default: '"auto"'
  options: ['"auto"', '"bpsk"', '"qpsk"', '"8psk"', '"16qam"', '"32qam"', '"64qam"', '"128qam"', '"256qam"', '"16apsk"', '"32apsk"']
  option_labels: [Automatic, BPSK, QPSK, 8PSK, 16QAM, 32QAM, 64QAM, 128QAM, 256QAM, 16APSK, 32APSK]
- id: window
  label: Window (symbols)
  dtype: int
  default: '16384'
- id: threshold
  label: Threshold
  dtype: raw
  default: None
  hide: ${ 'part' if threshold is None else 'none' }
- id: hop
  label: Hop (symbols)
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'part' if hop == 0 else 'none' }

inputs:
- domain: stream
  dtype: complex

outputs:
- label: mer
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true

asserts:
- ${ 32 <= window <= 2**18 }
- ${ hop >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.link_analyzer_c(${constellation}, ${window}, hop=${hop}, threshold=${threshold})
  callbacks:
  - set_constellation(${constellation})
  - set_window(${window})
  - set_hop(${hop})
  - set_threshold(${threshold})

documentation: |-
  Says what limits a link. It splits the error of each window into noise, intersymbol interference, IQ imbalance, compression, phase noise, tones, other interference, fading and impulses, and predicts the error rates. Connect it after symbol synchronisation, before or after the carrier loop. It needs no lock and no known data.

  Constellation: a name in quotes such as "qpsk", "auto", a list of points or a constellation object.
  Threshold: the Es/N0 that the link needs, in dB or as a DVB-S2 mode in quotes such as "8psk-3/4". It gives margin_db.
  Hop: the distance between window starts. 0 means back to back, and more than the window skips symbols, which caps the CPU cost.

  The optional float output gives each window's MER in dB, or NaN where there is no reading.
  The report port sends a dict with summary, limiting, mer_db, snr_db, equalized_snr_db, thermal_snr_db, ber and more. Each term has a level such as isi_db, or where it does not show, an upper limit such as isi_limit_db.
  Getters: summary(), limiting(), mer(), level(term), diagnosis(), status().

file_format: 1
