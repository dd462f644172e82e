description: Handwritten digits, 784-300-10, under BAL with two learning rates (Csiba 2014)
precision: float32
nodes:
  input:  {shape: [28, 28], role: input}
  hidden: {shape: 300, rate: 1.0e-8}  # λh; learning.rate is λv
  output: {shape: 10, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 0.0357}}
edge_defaults:
  feedback: free
  init: {sigma: 0.0357}  # 1 / √785
settling: {method: iterate}
learning: {protocol: bal, rule: generec, rate: 0.1}  # the thesis adds a momentum of 0.01
training:
  epochs: 20
  stop: {measure: accuracy, split: train, patience: 3}
data:
  source: mnist
  split: {validation: 0.36667}  # leaves 38,000 digits to train on, as in the thesis
