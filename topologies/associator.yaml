description: A random associator, 5×5 → 7×7 ↔ 7×7 ↔ 5×5; --data takes emergent's random_5x5_25.tsv
precision: float32
nodes:
  input:   {shape: [5, 5], role: input}
  hidden1: {shape: [7, 7], unit: tanh}
  hidden2: {shape: [7, 7], unit: tanh}
  output:  {shape: [5, 5], role: output, bias: {init: -1}}
edges:
  - {source: input, target: hidden1}
  - {source: hidden1, target: hidden2, feedback: tied}
  - {source: hidden2, target: output, feedback: tied}
edge_defaults:
  feedback_gain: 0.05
  init: {sigma: 0.4}
settling: {method: iterate}
learning: {rule: generec, rate: 0.03, compensate: true}
training: {epochs: 500}
