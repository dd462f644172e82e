description: The 4-2-4 encoder in both directions under untied BiGeneRec, from small weights
# Csiba 2014 starts from sigma 2.3, which fails more often.
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {sigma: 0.5}}
edge_defaults:
  feedback: free
  init: {sigma: 0.5}
settling: {method: iterate, tolerance: 0.001, watch: visible, max_steps: 50}
learning: {protocol: bigenerec, rule: generec, rate: 1}
training: {epochs: 5000}
data: {source: encoder}
