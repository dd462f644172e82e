from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_notebook_goes_from_a_graph_to_a_figure(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "encoder.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output["data"] for output in outputs if "data" in output]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert all("text/html" in data or "image/png" in data for data in shown)
    for words in ("Simulation: 10 units", ": solved after", "SweepRecording"):
        assert any(words in data.get("text/html", "") for data in shown)
    assert any("image/png" in data for data in shown)
    assert [path.read_bytes()[:4] for path in tmp_path.glob("recordings/*.pdf")] == [b"%PDF"]
