description: Complex binary vector associations under GeneRec with weak, tied feedback
# Csiba 2014 has feedback at full gain and sigma 2.3, which is slower and fails more often.
precision: float32
nodes:
  input:  {shape: 16, role: input}
  hidden: {shape: 3, rate: 2}  # λh, for the projections into this layer; learning.rate is λv
  output: {shape: 16, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: tied, feedback_gain: 0.25}
node_defaults:
  bias: {init: {sigma: 0.5}}
edge_defaults:
  init: {sigma: 0.5}
settling: {method: iterate, tolerance: 0.001, watch: visible, max_steps: 50}
learning: {rule: generec, rate: 0.5}
training: {epochs: 5000}
data: {source: cbva}
