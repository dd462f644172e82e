description: The 4-2-4 encoder under backpropagation, the non-local baseline
precision: float32
nodes:
  input:  {shape: 4, role: input}
  hidden: {shape: 2}
  output: {shape: 4, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
node_defaults:
  bias: {init: {low: -0.5, high: 0.5}}
edge_defaults:
  init: {low: -0.5, high: 0.5}
settling: {method: iterate}
learning: {protocol: backprop, rate: 2.4, params: {ignore: 0.05}}
training: {epochs: 5000, stop: {measure: sse, value: 0.1}}
data: {source: encoder}
