description: A cortical network learns one list of pairs, and a second list wipes it out
nodes:
  Input:   {shape: [5, 5], role: input}
  Context: {shape: [5, 5], role: input}
  Hidden:  {shape: [10, 15]}
  Output:  {shape: [5, 5], role: output, inhibition: {kind: fffb, gain: 1.6}}
edges:
  - {source: Input, target: Hidden}
  - {source: Context, target: Hidden}
  - {source: Hidden, target: Output, feedback: free, feedback_gain: 0.3}
node_defaults: {unit: leabra, params: {late_clamp: 1}}
learning:
  rule: {kind: xcal, hebbian: 0.0003, adaptive: 0, normalise: 0, momentum: 0, balance: 1}
training: {epochs: 100}
data: {source: course/abac/ab_pats.tsv}
events:
  - {when: {measure: train_pattern_success, above: 1}, data: course/abac/ac_pats.tsv}
  - {every: {epochs: 1}, test: {data: course/abac/ab_pats.tsv, name: AB}}
  - {every: {epochs: 1}, test: {data: course/abac/ac_pats.tsv, name: AC}}
