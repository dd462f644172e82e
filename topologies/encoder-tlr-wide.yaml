description: Two learning rates and candidates with wider weights; a few epochs solve the encoder
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2, rate: 0.0002}  # λh, for the projections into this layer; learning.rate is λv
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 6}}
edge_defaults:
  feedback: free
  init: {sigma: 6}
settling: {method: iterate}
learning: {protocol: bal, rule: generec, rate: 500}
training: {epochs: 100000, candidates: 1000}
data: {source: encoder}
