description: The 4-2-4 encoder in both directions under UBAL (Malinovská and others 2018)
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
edge_defaults:
  feedback: free
  init: {sigma: 0.5}
settling: {method: iterate}
learning: {protocol: ubal, rate: 3}
training: {epochs: 5000}
data: {source: encoder}
