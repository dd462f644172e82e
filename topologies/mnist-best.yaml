description: Handwritten digits at their best, with shared windows and normalised, distorted images
precision: float32
nodes:
  input:  {shape: [28, 28], role: input}
  v1:     {shape: [12, 192], pools: [12, 12], unit: rectified}  # 16 features at each place
  v2:     {shape: [5, 320], pools: [5, 5], unit: rectified}     # 64, from 4×4 pools of V1
  v4:     {shape: 128, unit: rectified}
  output: {shape: 10, role: output, bias: {init: -2.2}}
edges:
  - {source: input, target: v1, connect: {window: 6, stride: 2, shared: true}}
  - source: v1
    target: v2
    connect: {window: [4, 64], stride: [2, 32], shared: true}
    feedback: tied
  - {source: v2, target: v4, feedback: tied}
  - {source: v4, target: output, feedback: tied}
edge_defaults:
  feedback_gain: 0.05
# The answer takes one sweep up, so feedback only teaches. Each nudged phase takes one sweep down
# from there, so unfinished settling is the same in both, and cancels.
settling: {method: iterate, steps: 1}
learning:
  protocol: centred
  params: {beta: 0.5}
  rule: generec
  rate: 0.025
  compensate: true
  momentum: 0.9
  decay: 1e-5
  schedule: {epochs: [0, 0.25, 14], factors: [0.1, 1, 0], shape: linear}
training: {epochs: 14, batch: 32, stop: never, test_every: 14}
data:
  source: mnist
  normalise: true
  transforms: {shift: 1, scale: 0.1, rotation: 0.15, elastic: 0.8}
