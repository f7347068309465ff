id: renyi_coherence_detector_c
label: Coherence Detector
category: '[Renyi]'
flags: [python]

parameters:
- id: channels
  label: Channels
  dtype: int
  default: '2'
  hide: part
- id: window
  label: Window (samples)
  dtype: int
  default: '1024'
- id: hop
  label: Hop (samples)
  dtype: int
  default: '0'
  hide: ${ 'none' if hop else 'part' }
- id: pfa
  label: False Alarms per Window
  dtype: real
  default: '1e-3'
- id: min_msc
  label: Minimum MSC
  dtype: real
  default: '0'
  hide: ${ 'none' if min_msc else 'part' }
- id: method
  label: Method
  dtype: string
  default: weighted
  options: [weighted, entropy, sample]
  option_labels: [Kernel-weighted, Entropy, Sample]
  hide: part
- id: max_delay
  label: Max Delay (samples)
  dtype: int
  default: '0'
  hide: ${ 'none' if max_delay else 'part' }
- id: hysteresis
  label: Hysteresis
  dtype: real
  default: '0.5'
  hide: part
- id: groups
  label: Groups
  dtype: raw
  default: '[]'
  hide: ${ 'none' if groups else 'part' if channels > 2 else 'all' }

inputs:
- domain: stream
  dtype: complex
  multiplicity: ${ channels }

outputs:
- label: msc
  domain: stream
  dtype: float
  optional: true
- id: report
  domain: message
  optional: true
- id: detection
  domain: message
  optional: true

asserts:
- ${ 2 <= channels <= 16 }
- ${ 32 <= window <= 2**24 }
- ${ hop >= 0 }
- ${ 0 < pfa < 1 }
- ${ 0 <= min_msc <= 1 }
- ${ 0 <= max_delay <= min(window // 2, window - 32) // (1 if channels == 2 else 2) }
- ${ 0 <= hysteresis < 1 }
- ${ method != 'entropy' or (channels == 2 and max_delay == 0) }

templates:
  imports: from gnuradio import renyi
  make: renyi.coherence_detector_c(${channels}, ${window}, hop=${hop}, pfa=${pfa}, min_msc=${min_msc},
    method=${method}, max_delay=${max_delay}, hysteresis=${hysteresis}, groups=${groups})
  callbacks:
  - set_window(${window})
  - set_hop(${hop})
  - set_pfa(${pfa})
  - set_min_msc(${min_msc})
  - set_method(${method})
  - set_max_delay(${max_delay})
  - set_hysteresis(${hysteresis})

documentation: |-
  Tells whether 2 to 16 antennas share a signal. It needs no calibration, and ignores gains, DC offsets and impulses. The channels must share a sample clock and a frequency.

  Tune off centre: a carrier at 0 Hz looks like a DC offset, and is ignored.

  Window: samples per decision. 1024 find a magnitude-squared coherence (MSC) of about 0.02, and twice as many find half that. A burst must fill about an eighth of the window, or it is taken for impulses. If rejected_fraction rises with your bursts, shorten the window.

  Hop: samples between window starts. 0 is back to back; less than the window overlaps; more skips samples and saves CPU.

  False Alarms per Window (pfa): the chance for each window, not for each second. Alarms per second = pfa x sample rate / hop, with the window in place of a hop of 0. At 1 MS/s, a window of 1024 and 1e-3 give one a second; for one an hour, set 3e-7.

  Minimum MSC: a lower MSC is never a detection. Receivers leak into each other, so read the MSC with no signal and set this to about twice that.

  Method: Kernel-weighted suits every use. Entropy (two channels, no delay search; slow) and Sample hold pfa only in white Gaussian noise.

  Max Delay: how far to search, either way, for each channel's delay behind channel 0. pfa allows for the search. At most half the window for two channels, and a quarter for more.

  Hysteresis (h): a detection stops when the p-value rises above pfa^(1 - h), or the MSC falls below Minimum MSC x (1 - h / 5).

  Groups: lists of inputs, such as [[0, 1], [2, 3]]. Only a signal shared between groups is then detected.

  msc: one float per window; NaN if the window holds a NaN or an infinity.

  report: a dict per window, with offset, status, msc, generalized_coherence, covariance, phase (radians ahead of channel 0), delay, rejected_fraction, pvalue, detected (this window alone) and active (with hysteresis).

  detection: the same dict, sent only when a detection starts (active is true) or stops.

file_format: 1
