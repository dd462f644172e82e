description: Each input has two learned answers; one more sight of the second makes it the likelier
nodes:
  Input:  {shape: [5, 5], role: input}
  Hidden: {shape: [6, 6], inhibition: {kind: fffb, gain: 1.6}}
  Output: {shape: [5, 5], role: output, inhibition: {kind: fffb, gain: 1.5}}
edges:
  - {source: Input, target: Hidden}
  - {source: Hidden, target: Output, feedback: free, feedback_gain: 0.1}
node_defaults: {unit: leabra, params: {late_clamp: 1, expected_activity: 0.25, decay: 1}}
weights: course/priming/trained.wts  # from 100 epochs of twout_all.tsv, which has both answers
learning: {rule: {kind: xcal, normalise: 0, momentum: 0}}
training: {epochs: 1}
data: {source: course/priming/twout_b.tsv}
events:
  - {at: {epoch: 0}, test: {data: course/priming/twout_b.tsv, name: b}}
  - {every: {epochs: 1}, test: {data: course/priming/twout_b.tsv, name: b}}
