description: The 4-2-4 encoder under GeneRec with two learning rates (Csiba 2014, figure 18)
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2, rate: 0.3}  # λh, for the projections into this layer; learning.rate is λv
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: tied}
node_defaults:
  bias: {init: {sigma: 2.3}}
edge_defaults:
  init: {sigma: 2.3}
settling: {method: iterate, tolerance: 0.001, watch: visible, max_steps: 50}
learning: {rule: generec, rate: 1}
training: {epochs: 5000}
data: {source: encoder}
