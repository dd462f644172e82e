description: The 4-2-4 encoder under equilibrium propagation, nudged to both sides
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: tied, feedback_gain: 0.1}
edge_defaults:
  init: {sigma: 0.5}
settling: {method: iterate}
learning:
  protocol: centred  # nudged goes to one side only
  params: {beta: 0.2}
  rate: 1
  compensate: true
training: {epochs: 5000}
data: {source: encoder}
