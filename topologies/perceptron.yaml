description: The continuous perceptron, a baseline with no hidden layer
# For the threshold perceptron, give the output `unit: threshold` and use `rule: generec`.
precision: float32
nodes:
  input:  {shape: 16, role: input}
  output: {shape: 16, role: output}
edges:
  - {source: input, target: output}
settling: {method: iterate}
learning: {rule: perceptron, rate: 1}
training: {epochs: 5000}
data: {source: cbva}
