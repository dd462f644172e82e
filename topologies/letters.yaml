description: Saifullah, Kovordanyi and Roy's letters network, with point neurons and CHL + CPCA
precision: float32
nodes:
  input:  {shape: [66, 66], role: input}
  v1:     {shape: [24, 24], pools: [3, 3]}
  v2:     {shape: [16, 16], pools: [2, 2]}
  v4:     {shape: [12, 12]}
  output: {shape: 8, role: output, inhibition: {kind: kwta, k: 1}}
edges:
  - {source: input, target: v1, connect: {window: [26, 26], stride: [20, 20]}, hebb: 0.01}
  - {source: v1, target: v2, connect: {window: [16, 16], stride: [8, 8]}, feedback: free}
  - {source: v2, target: v4, feedback: free}
  - {source: v4, target: output, feedback: free}
node_defaults:
  unit: point_neuron
  inhibition: {kind: kwta_average, fraction: 0.125}
edge_defaults:
  feedback_init: mirror
  feedback_gain: 0.25
learning:
  rule: chl
  hebb: 0.001
  rate: 0.01
  schedule: {epochs: [15], factors: [0.2]}
training: {epochs: 18, stop: never}
data:
  source: synthetic  # made-up handwriting; --data takes a folder of <class>/<writer>_<n>.png
  classes: [E, F, H, L, T, C, O, Q]
  # The paper's split: `test` is shifted copies of the training images; `novel` is a new writer.
  split: {method: paper, novel: 1}
