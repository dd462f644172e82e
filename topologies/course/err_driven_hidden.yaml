description: With a hidden layer, error-driven learning solves the table that two layers cannot
nodes:
  Input:  {shape: [1, 4], role: input}
  Hidden: {shape: [1, 4]}
  Output: {shape: [1, 2], role: output}
edges:
  - {source: Input, target: Hidden}
  - {source: Hidden, target: Output, feedback: free, feedback_gain: 0.3}
node_defaults:
  unit: leabra
  params: {late_clamp: 1, long_gain: 1.5, expected_activity: 0.5, fixed_activity: 1}
  inhibition: {kind: fffb, gain: 1.3}
learning:
  # For Hebbian learning, set error to 0 and hebbian to 1.
  rule: {kind: xcal, error: 1, hebbian: 0, adaptive: 0, normalise: 0, momentum: 0}
training: {epochs: 500}
data: {source: course/err_driven_hidden/impossible.tsv}  # or easy.tsv, or hard.tsv
