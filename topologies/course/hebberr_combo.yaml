description: Naming pairs of lines; Hebbian input weights and error-driven output weights generalise
nodes:
  Input: {shape: [5, 5], role: input}
  Hidden:
    shape: [6, 5]
    params: {long_gain: 3.5, expected_activity: 0.2, fixed_activity: 1}
    inhibition: {kind: fffb, gain: 1.5}
  Output: {shape: [5, 2], role: output}
edges:
  - source: Input
    target: Hidden
    # Without these two keys, all learning is error-driven.
    rule: {kind: xcal, error: 0, hebbian: 1, adaptive: 0, normalise: 0, momentum: 0, balance: 1}
    rate: 0.02
  - {source: Hidden, target: Output, feedback: free, feedback_gain: 0.3}
node_defaults:
  unit: leabra
  params: {late_clamp: 1, long_gain: 3, expected_activity: 0.2, fixed_activity: 1}
learning:
  rule: {kind: xcal, error: 1, hebbian: 0, adaptive: 0, normalise: 0, momentum: 0}
training: {epochs: 80, stop: never, test_every: 5}
data: {source: course/hebberr_combo/lines2out1.tsv, split: {test: 0.15}}
