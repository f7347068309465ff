id: renyi_waveform_snr_c
label: Waveform SNR
category: '[Renyi]'
flags: [python]

parameters:
- id: type
  label: Input Type
  dtype: enum
  default: complex
  options: [complex, float]
  option_labels: [Complex, Float]
  option_attributes:
    suffix: [c, f]
  hide: part
- id: constellation
  label: Constellation
  dtype: raw
  default: '"auto"'
  options: ['"auto"', '"bpsk"', '"qpsk"', '"8psk"', '"16psk"', '"16qam"', '"32qam"', '"64qam"', '"128qam"', '"256qam"', '"1024qam"', '"16apsk"', '"32apsk"', '"oqpsk"', '"ook"', '"fsk"', '"4fsk"', '"afsk"']
  option_labels: [Automatic, BPSK, QPSK, 8PSK, 16PSK, 16QAM, 32QAM, 64QAM, 128QAM, 256QAM, 1024QAM, 16APSK, 32APSK, OQPSK, On-off keying, FSK or GMSK, 4FSK, AFSK]
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: symbol_rate
  label: Symbol Rate
  dtype: real
  default: '9600'
- id: window
  label: Window (symbols)
  dtype: int
  default: '4096'
- id: center
  label: Center (Hz)
  dtype: real
  default: '0'
- id: search_width
  label: Search Width (Hz)
  dtype: real
  default: '0'
  hide: ${ 'part' if search_width == 0 else 'none' }
- id: rolloff
  label: Roll-off
  category: Advanced
  dtype: real
  default: '0.35'
  hide: part
- id: code_rate
  label: Code Rate
  dtype: real
  default: '0'
  hide: ${ 'part' if code_rate == 0 else 'none' }
- id: probabilities
  label: Probabilities
  category: Advanced
  dtype: raw
  default: 'None'
  hide: part

inputs:
- domain: stream
  dtype: ${ type }
- id: freq
  domain: message
  optional: true

outputs:
- domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true
- id: snr
  domain: message
  optional: true
- id: freq
  domain: message
  optional: true

asserts:
- ${ symbol_rate > 0 }
- ${ sample_rate >= (1 + rolloff) * symbol_rate }
- ${ window >= 32 }
- ${ (window + 64) * sample_rate <= 2**24 * symbol_rate }
- ${ abs(center) <= sample_rate / 2 }
- ${ search_width >= 0 }
- ${ 0 < rolloff <= 1 }
- ${ 0 <= code_rate <= 1 }

templates:
  imports: from gnuradio import renyi
  make: |-
    renyi.waveform_snr_${type.suffix}(${constellation}, ${sample_rate}, ${symbol_rate}, ${window},
        center=${center}, rolloff=${rolloff}, search_width=${search_width}, code_rate=${code_rate},
    probabilities=${probabilities})
  callbacks:
  - set_constellation(${constellation}, ${probabilities})
  - set_tuning(${sample_rate}, ${symbol_rate}, ${window}, ${center}, ${rolloff}, ${search_width})
  - set_code_rate(${code_rate})

documentation: |-
  Measures Es/N0, C/N0 and the carrier's frequency of a PSK, QAM, APSK or FSK signal. Connect it straight to the SDR source: it needs no AGC, filter, symbol timing or carrier lock.

  Input Type: Float takes audio, from SSB or from an FM discriminator. With a Center of 0 it searches the whole band. A discriminator's audio has no Es/N0 or C/N0: the reading is then its eye's SNR, and the report has eye set.
  Constellation: a name in quotes such as "qpsk", a list of names, "auto", a list of points or a constellation object.
  Sample Rate, Symbol Rate: in Hz, at any ratio from 1 + roll-off up. The symbol rate must be right to 0.5%.
  Window: symbols per reading. A shorter burst is one reading, at its true time. Windows shorter than 4096 arrive in groups.
  Center: the signal's offset from 0 Hz in the stream.
  Search Width: how far either side of the center to search. Set it to the largest Doppler shift. With 0, the block picks the signal up within a quarter of the symbol rate of the center, and follows wherever it drifts.
  Roll-off: a first value for the pulse's roll-off, which the block then measures.
  Code Rate: information bits per coded bit, for Eb/N0; 0 for none.

  The optional float output gives one Es/N0 in dB per window: -10 without a signal, and NaN where the status is mismatch or invalid. The snr port sends the same numbers, less the NaNs.
  The report port sends a dict of the whole result, with snr_db, std_db, cn0_dbhz, band_snr_db, ebn0_db, carrier_hz, deviation, status, cause, impairments and offset.
  The freq output sends the pair (freq, carrier in Hz). Connect it to an upstream Frequency Xlating FIR Filter, and that filter stays on the carrier; frequencies are then those at the filter's input.
  The freq input takes the same pair, as from a click in a QT GUI Frequency Sink whose center is 0, and moves the center there.
  Getters: snr(), std_db(), signal(), noise(), cn0(), ebn0(), frequency(), status().

  Probabilities: how often each point is sent, for shaped constellations.

file_format: 1
