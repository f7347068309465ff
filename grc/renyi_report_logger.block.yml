id: renyi_report_logger
label: Report Logger
category: '[Renyi]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
  default: reports.csv
- id: format
  label: Format
  dtype: string
  default: auto
  options: [auto, csv, jsonl]
  option_labels: [By the file's name, CSV, JSON Lines]
  hide: ${ 'part' if format == 'auto' else 'none' }

inputs:
- id: report
  domain: message

asserts:
- ${ len(path) > 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.report_logger(${path}, ${format})
  callbacks:
  - set_path(${path})

documentation: |-
  Appends a line to a file for each report, with every field. Connect the report port of any Renyi block to it, or of several. Of a PDU it writes the metadata.

  File: a name that ends in .csv gives CSV, and any other JSON Lines. "-" is the console. An earlier log is continued, and any other file is refused.

  Each line starts with logged, the computer's time in UTC. Behind a radio that sends rx_time tags, time is that of the window's first sample.

file_format: 1
