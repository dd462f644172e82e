description: Handwritten digits, 784-300-10, under backpropagation, the non-local baseline
precision: float32
nodes:
  input:  {shape: [28, 28], role: input}
  hidden: {shape: 300}
  output: {shape: 10, role: output}
edges:
  - {source: input, target: hidden}
  - {source: hidden, target: output}
settling: {method: iterate}
learning:
  protocol: backprop
  rate: 1
  schedule: {epochs: [0, 15], factors: [1, 0.0667], shape: linear}
training: {epochs: 15, batch: 32, stop: never}
data: {source: mnist}
