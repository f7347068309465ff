id: renyi_qtgui_meter
label: QT GUI Report Meter
category: '[Renyi]'
flags: [python, need_qt_gui]

parameters:
- id: label
  label: Label
  dtype: string
  default: ''
  hide: ${ 'none' if label else 'part' }
- id: field
  label: Field
  dtype: string
  default: ''
  options: ['', snr_db, ebn0_db, cn0_dbhz, band_snr_db, power_db, carrier_hz, msc, 'phase[1]']
  option_labels: [Automatic, Es/N0, Eb/N0, C/N0, SNR in the band, Power, Carrier, Coherence, Phase of channel 1]
  hide: ${ 'none' if field else 'part' }
- id: history
  label: History (reports)
  dtype: int
  default: '200'
  hide: part
- id: y_range
  label: Y Range
  dtype: raw
  default: 'None'
  hide: part
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- id: report
  domain: message

asserts:
- ${ 0 <= history <= 100000 }
- ${ y_range is None or y_range[0] < y_range[1] }

templates:
  imports: from gnuradio import renyi
  make: |-
    renyi.qtgui_meter(${label}, field=${field}, history=${history}, y_range=${y_range})
    ${gui_hint() % f'self.{id}.widget()'}
  callbacks:
  - set_label(${label})
  - set_field(${field})
  - set_y_range(${y_range})

documentation: |-
  Shows a reading with its 95% interval, its status, the cause of a refusal, and its history. Connect the report port of any Renyi block to it. It also takes the PDUs of PDU SNR, and a bare number as an SNR in dB.

  Field: Automatic shows the report's main number: Es/N0, a survey's C/N0, coherence, dependence, entropy or power. Or pick or type the name of any number in the report, with an index for one element of a vector.

  History: how many reports the plot holds; 0 leaves it out. A red cross marks a refused window. A report on subcarriers is plotted across them, and the number is their median.

  Y Range: (bottom, top) of the plot, or None to follow the readings.

file_format: 1
