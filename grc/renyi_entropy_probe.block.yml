id: renyi_entropy_probe
label: Entropy Probe
category: '[Renyi]'
flags: [python]

parameters:
- id: type
  label: Input Type
  dtype: enum
  default: complex
  options: [complex, float]
  option_labels: [Complex, Float]
  hide: part
- id: window
  label: Window (samples)
  dtype: int
  default: '4096'
- id: hop
  label: Hop (samples)
  category: Advanced
  dtype: int
  default: '0'
  hide: ${ 'part' if hop == 0 else 'none' }

inputs:
- domain: stream
  dtype: ${ type }

outputs:
- label: entropy
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true

asserts:
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.entropy_probe(${type}, ${window}, hop=${hop})
  callbacks:
  - set_window(${window})
  - set_hop(${hop})

documentation: |-
  Measures the Renyi-2 entropy of each window in nats; of I and Q jointly for a complex stream. At equal power, Gaussian noise reads high and a clean constellation reads low. Doubling the amplitude adds ln 2 (float) or 2 ln 2 (complex).

  Window: samples per reading, from 32 to 2^24. The error is about 1 / sqrt(window) nats.
  Hop: the distance between window starts. 0 means back to back, less than the window overlaps, and more skips samples, which caps the CPU cost.

  The optional float output gives one entropy per window, or NaN where there is no reading.
  The report port sends a dict of entropy, status and offset. The status is "ok", "invalid" (a NaN or an infinity in the window) or "degenerate" (constant samples, or complex samples on a line).
  Getters: entropy(), status().

file_format: 1
