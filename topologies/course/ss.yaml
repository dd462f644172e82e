description: A network that has learned to pronounce 3,000 English words reads words that it never saw
precision: float32
nodes:
  Ortho: {shape: [9, 21], pools: 7, role: input, params: {late_clamp: 1, expected_activity: 0.022}}
  OrthoCode:
    shape: [14, 30]
    pools: 5
    params: &steep {gain: 250, tau_g: 3, expected_activity: 0.07}
    inhibition: {kind: fffb, pool_gain: 1.8}
  Hidden: {shape: [20, 30], params: {<<: *steep, expected_activity: 0.1}}
  Phon:
    shape: [10, 14]
    pools: 7
    role: output
    params: {<<: *steep, expected_activity: 0.14}
    inhibition: {kind: fffb, gain: 0, pool_gain: 1.8}
edges:
  - {source: Ortho, target: OrthoCode, connect: {window: 9, stride: [9, 3]}}  # three letters
  - {source: OrthoCode, target: Hidden, feedback: free, feedback_gain: 0.2}
  - {source: Hidden, target: Phon, feedback: free, feedback_gain: 0.1}
node_defaults: {unit: leabra}
weights: course/ss/trained.wts.gz
learning: {rule: {kind: xcal, balance: 1}}
training: {epochs: 0}
# Or besner.tsv or taraban.tsv, or probe.tsv for real words
data: {source: course/ss/glushko.tsv}
