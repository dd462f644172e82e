description: The 4-2-4 encoder, learned by GeneRec with weak, tied feedback
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output, feedback: tied, feedback_gain: 0.05}
edge_defaults:
  init: {sigma: 0.5}
learning:
  rule: generec
  rate: 1
  compensate: true  # the hidden layer learns at 1 / 0.05
training: {epochs: 5000}
data: {source: encoder}
