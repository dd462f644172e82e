description: Exclusive or, learned by GeneRec with weak, tied feedback
nodes:
  input:  {shape: 2, role: input}
  hidden: {shape: 6}
  output: {shape: 1, role: output}
edges:
  - {source: input, target: hidden, init: {sigma: 2}}
  - {source: hidden, target: output, feedback: tied, feedback_gain: 0.1}
learning: {rule: generec, rate: 0.5, compensate: true}
training: {epochs: 5000}
data: {source: xor}
