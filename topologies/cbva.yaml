description: Complex binary vector associations, 16-3-16, under BAL with two rates (Csiba 2014)
precision: float32
nodes:
  input:  {shape: 16, role: input}
  hidden: {shape: 3, rate: 1}  # λh, for the projections into this layer; learning.rate is λv
  output: {shape: 16, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 2.3}}
edge_defaults:
  feedback: free
  init: {sigma: 2.3}
settling: {method: iterate}
learning: {protocol: bal, rule: generec, rate: 5}
training: {epochs: 20000}
data: {source: cbva}
