description: Hebbian learning on pairs of lines; competing units come to detect single lines
nodes:
  Input:
    shape: [5, 5]
    role: input
    params: {late_clamp: 1, expected_activity: 0.4, fixed_activity: 1}
  Hidden:
    shape: [4, 5]
    params: {long_gain: 2.5, expected_activity: 0.2, fixed_activity: 1}
    inhibition: {kind: fffb, gain: 1.8}  # the course tests single lines at 2.5
edges:
  - {source: Input, target: Hidden}
node_defaults: {unit: leabra}
learning:
  rule: {kind: xcal, error: 0, hebbian: 1, adaptive: 0, normalise: 0, momentum: 0, balance: 1}
  rate: 0.02
training: {epochs: 30}
data: {source: course/self_org/lines_5x5x2.tsv}  # lines_5x5x1.tsv has the single lines
