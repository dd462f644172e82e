description: The 4-2-4 encoder under BAL with tied weights (Csiba 2014)
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 2.3}}
edge_defaults:
  feedback: tied
  init: {sigma: 2.3}
settling: {method: iterate}
learning: {protocol: bal, rule: generec, rate: 0.9}
training: {epochs: 100000}
data: {source: encoder}
