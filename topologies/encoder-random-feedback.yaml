description: The 4-2-4 encoder under CHL with fixed random feedback, which needs no weight symmetry
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: fixed, feedback_gain: 0.1}
edge_defaults:
  init: {sigma: 0.5}
settling: {method: iterate}
learning: {rule: chl, rate: 1, compensate: true}
training: {epochs: 5000}
data: {source: encoder}
