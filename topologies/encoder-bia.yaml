description: The 4-2-4 encoder under untied BIA, Csiba's "BAL Recirc"; most seeds fail
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2, rate: 0.0001}  # λh, for the projections into this layer; learning.rate is λv
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 2.3}}
edge_defaults:
  feedback: free
  init: {sigma: 2.3}
settling: {method: iterate, tolerance: 0.001, watch: visible, max_steps: 50}
learning: {protocol: bia, rule: generec, rate: 1}
training: {epochs: 5000}
data: {source: encoder}
