"""Run a block on arrays, and collect what it sends."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pmt

from gnuradio import blocks, gr

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(block, *streams, ports=("report",), buffer=None, output=None, tags=(), vlen=1):
    """Returns each port's messages as Python values, and under "sink" the `output` sink given."""
    top = gr.top_block()
    for index, stream in enumerate(streams):
        source = blocks.vector_source_c if np.iscomplexobj(stream) else blocks.vector_source_f
        top.connect(source(np.ravel(stream), False, vlen, list(tags)), (block, index))
    if output is not None:
        top.connect(block, output)
    stores = {port: blocks.message_debug() for port in ports}
    for port, store in stores.items():
        top.msg_connect(block, port, store, "store")
    top.run(buffer or 10_000_000)
    return {port: messages_of(store) for port, store in stores.items()} | {"sink": output}


def compile_grc(path, folder):
    """The script that grcc generates from a .grc file."""
    done = subprocess.run(["grcc", "-o", folder, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return Path(folder) / f"{Path(path).stem}.py"


def run_script(script, *arguments):
    """What a script prints. `grcc -r` would hide a crash."""
    command = [sys.executable, script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key, made.value = offset, pmt.intern(key), pmt.to_pmt(value)
    return made


def send(block, port, messages, *replies):
    """Posts PMTs to a message block, and returns what each of the `replies` ports sent."""
    top, stores = gr.top_block(), [blocks.message_debug() for _ in replies]
    for reply, store in zip(replies, stores, strict=True):
        top.msg_connect(block, reply, store, "store")
    top.start()
    for message in messages:
        block.to_basic_block()._post(pmt.intern(port), message)
    # Each block takes its messages in order, so these arrive last.
    done = pmt.cons(pmt.intern("done"), pmt.from_long(1))
    block.to_basic_block()._post(pmt.intern("system"), done)
    top.wait()
    return [[store.get_message(i) for i in range(store.num_messages())] for store in stores]


def run_program(program, home):
    """What Python source prints in a process of its own, whose FFTW wisdom is kept in `home`."""
    # GNU Radio 3.10.12 tells standard output that a new home has no preferences yet.
    environment = os.environ | {"HOME": str(home), "GR_CONF_LOG_LOG_LEVEL": "warn"}
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def messages_of(store):
    """What a `message_debug` has stored, as Python values."""
    return [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]
