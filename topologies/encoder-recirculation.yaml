description: Hinton and McClelland's recirculation, which reconstructs its input through two units
precision: float32
nodes:
  visible: {shape: 4, role: input}
  hidden:  {shape: 2}
edges:
  - {source: visible, target: hidden, feedback: free, feedback_init: mirror, init: {sigma: 0.5}}
settling: {method: iterate}
learning: {protocol: recirculation, rate: 2, params: {alpha: 0.75}}
training: {epochs: 5000}
data: {source: encoder}
