description: The visual hierarchy 66×66 → V1 → V2 → V4 → 8 letters, with logistic units and CHL
precision: float32
nodes:
  input:  {shape: [66, 66], role: input}
  v1:     {shape: [24, 24], pools: [3, 3]}
  v2:     {shape: [16, 16], pools: [2, 2]}
  v4:     {shape: [12, 12]}
  output: {shape: 8, role: output}
# Weights start uniform on ±2 √(3 / fan-in). For V1, only about 100 of a window's pixels are ink.
edges:
  - source: input
    target: v1
    connect: {window: [26, 26], stride: [20, 20]}
    init: {low: -0.346, high: 0.346}
  - source: v1
    target: v2
    connect: {window: [16, 16], stride: [8, 8]}
    feedback: free
    init: {low: -0.217, high: 0.217}
  - {source: v2, target: v4, feedback: free, init: {low: -0.217, high: 0.217}}
  - {source: v4, target: output, feedback: free, init: {low: -0.289, high: 0.289}}
edge_defaults:
  feedback_init: mirror
settling:
  dt: 2.5
  tolerance: 0.01
  max_steps: 60
  # At so loose a tolerance, a plus phase that went on from the minus state would finish that
  # phase's settling, and CHL would learn the drift until the units saturate.
  phases: {plus: {start: rest}}
learning:
  rule: chl
  rate: 0.02
  schedule: {epochs: [10], factors: [0.2]}
training: {epochs: 13, stop: never}
data:
  source: synthetic  # made-up handwriting; --data takes a folder of <class>/<writer>_<n>.png
  classes: [E, F, H, L, T, C, O, Q]
  # The paper's split: `test` is shifted copies of the training images; `novel` is a new writer.
  split: {method: paper, novel: 1}
