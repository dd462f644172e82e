description: Input → Hidden ↔ Hidden ↔ Output, with all of emergent's defaults
precision: float32
nodes:
  input:   {shape: 25, role: input}
  hidden1: {shape: 49}
  hidden2: {shape: 49}
  output:  {shape: 25, role: output}
edges:
  - {source: input, target: hidden1}
  - {source: hidden1, target: hidden2, feedback: free}
  - {source: hidden2, target: output, feedback: free}
node_defaults: {unit: leabra}
edge_defaults: {feedback_gain: 0.2}
