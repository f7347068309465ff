from flowgraphs import EXAMPLES, compile_grc, run_script


def test_dependence_finds_the_product_that_coherence_misses():
    rows = map(str.split, run_script(EXAMPLES / "intermodulation.py").splitlines()[2:])
    flagged = {name: (int(coherent), int(dependent)) for name, coherent, dependent in rows}
    assert flagged["suspect"][0] <= 2 and flagged["suspect"][1] >= 48
    assert max(flagged["bystander"]) <= 2


def test_the_live_flowgraph_compiles(tmp_path):
    script = compile_grc(EXAMPLES / "intermodulation_live.grc", tmp_path).read_text()
    assert "renyi.dependence_detector(complex, window_size, hop=0" in script
    assert "self.dependence.set_window(self.window_size)" in script
