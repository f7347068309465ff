"""Signals from GNU Radio's own DVB-S2 and OFDM transceivers."""

import numpy as np

from gnuradio import blocks, channels, digital, dtv, fft, gr


def dvbs2(rng, modulation, rate, count, frame=dtv.FECFRAME_NORMAL):
    """Symbols of physical-layer frames, with headers and pilots."""
    modulation, rate = getattr(dtv, f"MOD_{modulation.upper()}"), getattr(dtv, f"C{rate}")
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(
        blocks.vector_source_b(rng.integers(0, 2, 1_000_003).tolist(), True),
        dtv.dvbs2_interleaver_bb(frame, rate, modulation),
        dtv.dvbs2_modulator_bc(frame, rate, modulation, dtv.INTERPOLATION_OFF),
        dtv.dvbs2_physical_cc(frame, rate, modulation, dtv.PILOTS_ON, 0),
        blocks.head(gr.sizeof_gr_complex, 2 * count),
        sink,
    )
    top.run()
    return np.array(sink.data())[::2]


CARRIERS = [*range(-24, 0), *range(1, 25)]


def ofdm(rng, constellation, noise_voltage, frames, length, alpha=0.1):
    """The symbols sent on each subcarrier, and the equaliser's soft output after two paths."""
    key, layout = "frame", ([CARRIERS], [[]], [[]])
    sent = rng.choice(constellation.points(), (frames * length, len(CARRIERS)))
    sync = np.zeros((2, 64), complex)
    sync[:, np.add(CARRIERS, 32)] = rng.choice([1, -1], (2, len(CARRIERS)))
    sync[0, ::2] = 0
    sync[0] *= 2**0.5
    equaliser = digital.ofdm_equalizer_simpledfe(
        64, constellation.base(), *layout, alpha=alpha, enable_soft_output=True
    )
    top, sink = gr.top_block(), blocks.vector_sink_c(len(CARRIERS))
    top.connect(
        blocks.vector_source_c(np.r_[sent.ravel(), sent[:length].ravel()]),
        blocks.stream_to_tagged_stream(8, 1, length * len(CARRIERS), key),
        digital.ofdm_carrier_allocator_cvc(64, *layout, sync.tolist(), key),
        fft.fft_vcc(64, False, (), True),
        digital.ofdm_cyclic_prefixer(64, 80, 0, key),
        channels.channel_model(noise_voltage, 0, 1, [1, 0, 0, 0.5j], int(rng.integers(1, 2**30))),
        blocks.keep_m_in_n(8, 64, 80, 10),
        blocks.stream_to_vector(8, 64),
        fft.fft_vcc(64, True, (), True),
        _untagged(64),
        blocks.stream_to_tagged_stream(8, 64, length + 2, key),
        digital.ofdm_chanest_vcvc(*sync.tolist(), length, 0, 0),
        _untagged(64, key),
        blocks.stream_to_tagged_stream(8, 64, length, key),
        digital.ofdm_frame_equalizer_vcvc(equaliser.base(), 16, key),
        digital.ofdm_serializer_vcc(64, [CARRIERS], key),
        blocks.stream_to_vector(8, len(CARRIERS)),
        sink,
    )
    top.run()
    return sent, np.reshape(sink.data(), (-1, len(CARRIERS)))[: len(sent)]


def _untagged(vlen, key=""):
    gate = blocks.tag_gate(8 * vlen)
    gate.set_single_key(key)
    return gate
