id: renyi_coherence_detector_c
label: Coherence Detector
category: '[Renyi]'
flags: [python, cpp]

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
  category: Advanced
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
  category: Advanced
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
- id: max_frequency_offset
  label: Max Offset (cycles/sample)
  dtype: real
  default: '0'
  hide: ${ 'none' if max_frequency_offset else 'part' }
- id: reference
  label: Reference Channel
  dtype: int
  default: '0'
  hide: ${ 'none' if reference else 'part' }
- id: exclude
  label: Exclude (cycles/sample)
  dtype: raw
  default: '[]'
  hide: ${ 'none' if exclude else 'part' }
- id: hysteresis
  label: Hysteresis
  category: Advanced
  dtype: real
  default: '0.5'
  hide: part
- id: groups
  label: Groups
  category: Advanced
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
- ${ 0 <= max_frequency_offset <= 0.5 }
- ${ 0 <= reference < channels }
- ${ all(-0.5 <= low <= high <= 0.5 for low, high in exclude) }
- ${ method == 'weighted' or not (max_frequency_offset or exclude) }
- ${ 0 <= hysteresis < 1 }
- ${ method != 'entropy' or (channels == 2 and max_delay == 0) }

templates:
  imports: from gnuradio import renyi
  make: renyi.coherence_detector_c(${channels}, ${window}, hop=${hop}, pfa=${pfa}, min_msc=${min_msc},
    method=${method}, max_delay=${max_delay}, hysteresis=${hysteresis}, groups=${groups},
    max_frequency_offset=${max_frequency_offset}, reference=${reference}, exclude=${exclude})
  callbacks:
  - set_window(${window})
  - set_hop(${hop})
  - set_pfa(${pfa})
  - set_min_msc(${min_msc})
  - set_method(${method})
  - set_max_delay(${max_delay})
  - set_hysteresis(${hysteresis})
  - set_max_frequency_offset(${max_frequency_offset})
  - set_reference(${reference})
  - set_exclude(${exclude})

cpp_templates:
  includes: ['#include <gnuradio/renyi/coherence_detector_c.h>']
  declarations: gr::renyi::coherence_detector_c::sptr ${id};
  make: |-
    <% from gnuradio.renyi import _grc %>this->${id} = gr::renyi::coherence_detector_c::make(
        ${channels}, ${window}, ${hop}, ${pfa}, ${min_msc}, ${_grc.cpp(method)}, ${max_delay},
        ${hysteresis}, ${_grc.cpp(groups)}, ${max_frequency_offset}, ${reference},
        ${_grc.cpp(exclude)});
  callbacks:
  - set_window(${window})
  - set_hop(${hop})
  - set_pfa(${pfa})
  - set_min_msc(${min_msc})
  - set_max_delay(${max_delay})
  - set_hysteresis(${hysteresis})
  - set_max_frequency_offset(${max_frequency_offset})
  - set_reference(${reference})
  packages: [renyi REQUIRED COMPONENTS blocks]
  link: ['renyi::blocks']

documentation: |-
  Tells whether 2 to 16 antennas share a signal, and measures each one's delay, phase and frequency. It needs no calibration, and ignores gains, DC offsets, impulses, and spurs that only one channel has. The channels must share a sample clock.

  Tune off centre: a carrier at 0 Hz looks like a DC offset, and is ignored.

  Window: samples per decision. 1024 find a magnitude-squared coherence (MSC) of about 0.02, and twice as many find half that. Narrow sources are found too, and bursts of 32 samples or more.

  Hop: samples between window starts. 0 is back to back; less than the window overlaps; more skips samples and saves CPU.

  False Alarms per Window (pfa): the chance for each window, not for each second. Alarms per second = pfa x sample rate / hop, with the window in place of a hop of 0. At 1 MS/s, a window of 1024 and 1e-3 give one a second; for one an hour, set 3e-7.

  Minimum MSC: a lower MSC is never a detection. Receivers leak into each other, so read the MSC with no signal and set this to about twice that.

  Method: Kernel-weighted suits every use. Entropy (two channels, no delay search; slow) and Sample hold pfa only in white Gaussian noise.

  Max Delay: how far to search, either way, for each channel's delay behind the reference. pfa allows for the search. At most half the window for two channels, and a quarter for more. A skew of up to one sample is measured even at 0.

  Max Offset: how far to search, either way, for each channel's frequency offset, as Hz over the sample rate, such as 5e3 / samp_rate.

  Reference Channel: the input that delays, phases and frequencies are measured from. While it is dead, the first input that works stands in.

  Exclude: bands to leave out, such as spurs that all receivers have, as Hz over the sample rate: [(0.1, 0.11), (-0.25, -0.25)].

  Hysteresis (h): a detection stops when the p-value rises above pfa^(1 - h), or the MSC falls below Minimum MSC x (1 - h / 5).

  Groups: lists of inputs, such as [[0, 1], [2, 3]]. Only a signal shared between groups is then detected.

  msc: one float per window; NaN if the window holds a NaN or an infinity.

  report: a dict per window, with offset, status, msc, generalized_coherence, covariance, rejected_fraction, pvalue, detected (this window alone), active (with hysteresis), reference and bands (low, high, low, high...). Per channel it has channel_detected, phase (radians ahead of the reference), delay (whole samples behind it), fractional_delay and frequency_offset, and the standard errors phase_std, delay_std and frequency_std.

  detection: the same dict, sent only when a detection starts (active is true) or stops.

file_format: 1
