description: The letters hierarchy at its best on new writers, with normalised, distorted images
precision: float32
nodes:
  input:  {shape: [66, 66], role: input}
  v1:     {shape: [24, 24], pools: [3, 3], unit: clipped}
  v2:     {shape: [16, 16], pools: [2, 2], unit: clipped}
  v4:     {shape: [12, 12], unit: clipped}
  output: {shape: 8, role: output, bias: {init: -2}}
edges:
  - {source: input, target: v1, connect: {window: [26, 26], stride: [20, 20]}}
  - {source: v1, target: v2, connect: {window: [16, 16], stride: [8, 8]}, feedback: tied}
  - {source: v2, target: v4, feedback: tied}
  - {source: v4, target: output, feedback: tied}
edge_defaults:
  feedback_gain: 0.1
# The answer takes two sweeps up, of which the second hears feedback. Each nudged phase takes one
# sweep down from there, so unfinished settling is the same in both, and cancels.
settling:
  method: iterate
  steps: 1
  phases: {free: {steps: 2}}
learning:
  protocol: centred
  params: {beta: 0.5}
  rule: generec
  rate: 0.12
  compensate: true
  schedule: {epochs: [0, 20], factors: [1, 0], shape: linear}
training: {epochs: 20, batch: 32, stop: never, test_every: 20}
data:
  source: synthetic  # made-up handwriting; --data takes a folder of <class>/<writer>_<n>.png
  classes: [E, F, H, L, T, C, O, Q]
  split: {novel: 1, writers: 5}
  normalise: true
  transforms:
    {shift: 2, scale: 0.08, rotation: 0.22, slant: 0.2, stroke: 1.5, elastic: 2.5, copies: 30}
