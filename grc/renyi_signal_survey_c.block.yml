id: renyi_signal_survey_c
label: Signal Survey
category: '[Renyi]'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: read
  label: Read Symbols
  dtype: bool
  default: 'True'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
- id: constellation
  label: Constellation
  dtype: raw
  default: '"auto"'
  hide: ${ 'part' if read else 'all' }
- id: false_alarms
  label: False Alarms
  category: Advanced
  dtype: real
  default: '0.01'
  hide: part
- id: chunk
  label: Chunk (samples)
  category: Advanced
  dtype: int
  default: '0'
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- id: report
  domain: message
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ 0 < false_alarms <= 1 }
- ${ chunk == 0 or 4096 <= chunk <= 2**24 }

templates:
  imports: from gnuradio import renyi
  make: |-
    renyi.signal_survey_c(${sample_rate}, read=${read}, constellation=${constellation},
        false_alarms=${false_alarms}, chunk=${chunk})
  callbacks:
  - set_sample_rate(${sample_rate})

documentation: |-
  Finds every burst and carrier in a stream, whatever its modulation, and reports its time, band, power and C/N0. Connect it straight to the SDR source. It has no threshold to tune.

  Read Symbols: also find the modulation, symbol rate and Es/N0 of PSK, QAM and APSK.
  Constellation: what those may be: "auto", a name in quotes such as "qpsk", or a list of names.
  False Alarms: the most signals that noise alone gives, on average, in 2^20 samples.
  Chunk: how many samples are searched at a time, and so the delay. 0 is about a second's worth. Narrow signals need longer chunks.

  The report port sends a dict per signal, with start and stop (samples), center and bandwidth (Hz), power_db, cn0_dbhz, cn0_std_db, band_snr_db, modulation, symbol_rate, snr_db, status and cause. A signal that stays on is reported after each chunk with ongoing true, and once more when it has ended.
  Getters: count(), cn0().

file_format: 1
