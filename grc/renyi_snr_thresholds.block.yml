id: renyi_snr_thresholds
label: SNR Thresholds
category: '[Renyi]'
flags: [python]

parameters:
- id: thresholds_db
  label: Thresholds (dB)
  dtype: real_vector
  default: '[10, 17, 23]'
- id: hysteresis_db
  label: Hysteresis (dB)
  dtype: real
  default: '0.5'

inputs:
- id: report
  domain: message

outputs:
- id: mode
  domain: message
  optional: true
- id: index
  domain: message
  optional: true

asserts:
- ${ len(thresholds_db) > 0 }
- ${ all(a < b for a, b in zip(thresholds_db, thresholds_db[1:])) }
- ${ hysteresis_db >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.snr_thresholds(${thresholds_db}, hysteresis_db=${hysteresis_db})
  callbacks:
  - set_thresholds_db(${thresholds_db})
  - set_hysteresis_db(${hysteresis_db})

documentation: |-
  Chooses a mode for adaptive coding and modulation. Connect an SNR block's report port to it.

  The mode is the number of thresholds that the lower end of the 95% interval has passed, so an unsure reading picks a safer mode. no_signal selects mode 0; mismatch and invalid change nothing.

  Thresholds: the SNR at which modes 1, 2, ... start, in ascending order.

  Hysteresis: a mode is left this far below its threshold.

  mode: an integer for each report; a vector of them for OFDM subcarriers.

  index: the same as the pair ("mode" . n), for Selector and Message Pair to Var.

file_format: 1
