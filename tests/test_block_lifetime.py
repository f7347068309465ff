"""A Python block lives and ends as a C++ block does, whoever holds it."""

import gc

import numpy as np
import pytest

from flowgraphs import run_program
from gnuradio import blocks, gr, renyi
from gnuradio.renyi._python_block import PythonBlock

PRELUDE = """
import gc, threading, time, weakref
import numpy as np
import pmt
from gnuradio import blocks, gr, renyi

x = np.random.default_rng(0).normal(size=(50_000, 2)) @ [1, 1j]

class Wrapped(gr.hier_block2):
    def __init__(self):
        super().__init__("wrapped", gr.io_signature(1, 1, 8), gr.io_signature(1, 1, 4))
        self.connect(self, renyi.entropy_probe(), self)

def build():
    "A flowgraph that alone holds one of each Python block, and calls that count their output."
    top, source = gr.top_block(), blocks.vector_source_c(x, True)
    sinks = [blocks.vector_sink_f() for _ in range(4)]
    top.connect(source, renyi.entropy_probe(), sinks[0])
    top.connect(source, Wrapped(), sinks[1])
    top.connect(source, renyi.waveform_snr_c("qpsk", 4, 1), sinks[2])
    detector = renyi.dependence_detector(complex, 256)
    top.connect(source, detector, sinks[3])
    top.connect(source, (detector, 1))
    strobe = blocks.message_strobe(pmt.cons(pmt.make_dict(), pmt.init_c32vector(256, x[:256])), 5)
    meter, modes, store = renyi.pdu_snr("qpsk"), renyi.snr_thresholds([3]), blocks.message_debug()
    top.msg_connect(strobe, "strobe", meter, "pdus")
    top.msg_connect(meter, "pdus", modes, "report")
    top.msg_connect(modes, "mode", store, "store")
    return top, [store.num_messages, *(lambda sink=sink: len(sink.data()) for sink in sinks)]

def until_all_work(counts):
    while not all(count() for count in counts):
        time.sleep(0.01)

top, counts = build()
gc.collect()
renyi.entropy_probe()  # This frees the blocks that are done.
"""

ENDINGS = {
    "stopped": "top.start(); until_all_work(counts); top.stop(); top.wait()",
    "exit_without_stop": "top.start(); until_all_work(counts)",
    "exit_without_wait": "top.start(); until_all_work(counts); top.stop()",
    "exit_at_once": "top.start()",
    "exit_while_a_daemon_waits": """
threading.Thread(target=top.run, daemon=True).start()
until_all_work(counts)
""",
    "dropped_while_running": "top.start(); until_all_work(counts); del top",
    "collected_in_its_own_thread": """
class Collector(renyi.entropy_probe):
    def _measure(self, *window):
        gc.collect()
        return super()._measure(*window)

gc.disable()
top.connect(blocks.null_source(8), Collector())
top.cycle = top
top.start()
until_all_work(counts)
gone = threading.Event()
weakref.finalize(top, gone.set)
del top
gone.wait()
""",
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_blocks_that_only_the_flowgraph_holds_work_and_end_cleanly(tmp_path, ending):
    assert run_program(f"{PRELUDE}{ending}\nprint('done')", tmp_path) == "done\n"


def test_blocks_go_when_their_flowgraphs_have():
    def living():
        gc.collect()
        return sum(issubclass(type(thing), PythonBlock) for thing in gc.get_objects())

    before = living()
    for _ in range(10):
        top, sink = gr.top_block(), blocks.vector_sink_f()
        probe = renyi.entropy_probe(float, 64)
        top.connect(blocks.vector_source_f(np.arange(128)), probe, sink)
        top.msg_connect(probe, "report", renyi.snr_thresholds([3]), "report")
        del probe
        top.run()
        assert len(sink.data()) == 2
    del top
    gc.collect()
    renyi.entropy_probe()
    assert living() <= before


def test_every_python_block_has_the_safe_base():
    kinds = [kind for kind in vars(renyi).values() if isinstance(kind, type)]
    written_in_python = [kind for kind in kinds if issubclass(kind, gr.gateway.gateway_block)]
    assert len(written_in_python) >= 5
    assert all(issubclass(kind, PythonBlock) for kind in written_in_python)
