id: renyi_pdu_snr
label: PDU SNR
category: '[Renyi]'
flags: [python]

parameters:
- id: constellation
  label: Constellation
  dtype: raw
  default: '"auto"'
  options: ['"auto"', '"bpsk"', '"qpsk"', '"8psk"', '"16psk"', '"16qam"', '"32qam"', '"64qam"', '"128qam"', '"256qam"', '"1024qam"', '"16apsk"', '"32apsk"', '"dvbs2x"']
  option_labels: [Automatic, BPSK, QPSK, 8PSK, 16PSK, 16QAM, 32QAM, 64QAM, 128QAM, 256QAM, 1024QAM, 16APSK, 32APSK, DVB-S2X]
- id: skip
  label: Skip (symbols)
  dtype: int
  default: '0'
  hide: ${ 'none' if skip else 'part' }
- id: length
  label: Length (symbols)
  dtype: int
  default: '0'
  hide: ${ 'none' if length else 'part' }
- id: carrier_locked
  label: Carrier Locked
  category: Advanced
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'none' if carrier_locked else 'part' }
- id: probabilities
  label: Probabilities
  category: Advanced
  dtype: raw
  default: 'None'
  hide: part

inputs:
- id: pdus
  domain: message

outputs:
- id: pdus
  domain: message
  optional: true

asserts:
- ${ skip >= 0 }
- ${ length == 0 or length >= 32 }

templates:
  imports: from gnuradio import renyi
  make: renyi.pdu_snr(${constellation}, skip=${skip}, length=${length},
    carrier_locked=${carrier_locked},
    probabilities=${probabilities})
  callbacks:
  - set_constellation(${constellation}, ${probabilities})
  - set_skip(${skip})
  - set_length(${length})
  - set_carrier_locked(${carrier_locked})

documentation: |-
  Adds snr_db, snr_std_db and snr_status to the metadata of each PDU of complex symbols, at any carrier offset, or of real soft symbols, whose reading is their eye's SNR. It is meant for bursts of 64 symbols or more; 64QAM needs about 128, 256QAM 512, and 1024QAM 1024.

  Every PDU is forwarded. One that gives no reading gets snr_status alone: mismatch or invalid.

  Constellation: pick one, or type a name in quotes ("16apsk-3/4"), a list of names to choose among, a list of points, or the ID of a Constellation Object. Automatic chooses among the standard ones in every window, at several times the CPU cost. A "constellation" key in a PDU's metadata overrides it, with a name, points or a constellation object's as_pmt(). Other metadata passes unchanged.

  Skip, Length: the payload is Length symbols (0: all) after the first Skip.

  Carrier Locked: Yes skips the search for an offset.

  Probabilities: how often each point is sent, for shaped constellations.

file_format: 1
