description: Forty words are read aloud by sound and by meaning; a lesion of each route gives its own errors
precision: float32
nodes:
  Orthography:
    shape: [6, 8]
    role: input
    params: {late_clamp: 1, fixed_activity: 1, expected_activity: 0.08}
    inhibition: {kind: fffb, gain: 2.4, feedback_gain: 0.5}
  OPhidden: {shape: [7, 7]}
  Phonology:
    shape: [7, 14]
    pools: 7
    role: output
    params: {late_clamp: 1, fixed_activity: 1, expected_activity: 0.07}
    inhibition: {kind: fffb, gain: 0, pool_gain: 2.8, pool_feedback_gain: 0.5}
  OShidden: {shape: [10, 7]}
  SPhidden: {shape: [10, 7]}
  Semantics: {shape: [10, 12], role: output, inhibition: {kind: fffb, gain: 2.2, feedback_gain: 0.5}}
edges:
  - {source: Orthography, target: OShidden}
  - {source: OShidden, target: Semantics}
  - {source: Semantics, target: SPhidden}
  - {source: SPhidden, target: Phonology}
  - {source: Orthography, target: OPhidden}
  - {source: OPhidden, target: Phonology}
  - {source: Orthography, target: Orthography, gain: 0.3}
  - {source: Semantics, target: Semantics, gain: 0.3}
  - {source: Phonology, target: Phonology, gain: 0.3}
node_defaults:
  unit: leabra
  params: {late_clamp: 1, fixed_activity: 1, expected_activity: 0.2}
  inhibition: {kind: fffb, gain: 2.1, feedback_gain: 0.5}
edge_defaults: {feedback: free}
weights: course/dyslexia/trained.wts
learning: {rule: {kind: xcal, balance: 1}}
training:
  epochs: 0  # the course took 250 to make those weights
  stop: never
  trials:
    - {name: reading, chance: equal}
    - {name: meaning, chance: equal, roles: {Semantics: input, Orthography: output}}
    - {name: hearing, chance: equal, roles: {Phonology: input, Orthography: output}}
data: {source: course/dyslexia/train_pats.tsv}
events:
  - {at: {epoch: 0}, lesion: OPhidden}
  - {at: {epoch: 0}, test: {data: course/dyslexia/train_pats.tsv, name: no direct route}}
  - {at: {epoch: 0}, restore: OPhidden}
