id: renyi_dependence_detector
label: Dependence Detector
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
- id: pfa
  label: False Alarms per Window
  dtype: real
  default: 1e-3
- id: min_smi
  label: Minimum SMI
  category: Advanced
  dtype: real
  default: '0'
  hide: ${ 'part' if min_smi == 0 else 'none' }

inputs:
- domain: stream
  dtype: ${ type }
  multiplicity: 2

outputs:
- label: smi
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true

asserts:
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }
- ${ 0 < pfa < 1 }
- ${ min_smi >= 0 }

templates:
  imports: from gnuradio import renyi
  make: renyi.dependence_detector(${type}, ${window}, hop=${hop}, pfa=${pfa}, min_smi=${min_smi})
  callbacks:
  - set_window(${window})
  - set_hop(${hop})
  - set_pfa(${pfa})
  - set_min_smi(${min_smi})

documentation: |-
  Detects any dependence between two streams, such as an intermodulation product or a shared envelope, which coherence cannot see. Gain and phase do not matter, and the streams may be oversampled. They must be aligned in time. A steady tone in both streams may or may not be flagged.

  Window: samples per decision, from 32 to 2^24. The false alarm rate holds once a window spans a few hundred symbols or correlation times.
  Hop: the distance between window starts. 0 means back to back, less than the window overlaps, and more skips samples, which caps the CPU cost.
  False Alarms per Window: the chance of a detection in a window of independent streams.
  Minimum SMI: ignore dependence whose squared-loss mutual information is below this.

  The optional float output gives one SMI per window: 0 for independent streams, NaN for an invalid window.
  The report port sends a dict of smi, lower_bound (true if the dependence is too fine for the window, so that smi reads low), statistic, pvalue, detected, status and offset. The status is "ok" or "invalid" (a NaN or an infinity in the window).
  Getters: smi(), pvalue(), detected(), status().

file_format: 1
