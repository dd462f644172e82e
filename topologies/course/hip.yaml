description: The hippocampus learns a second list of pairs, and keeps much of the first
precision: float32
nodes:
  Input: {shape: [18, 8], pools: [6, 2], role: input}
  ECin: &cortex
    shape: [18, 8]
    pools: [6, 2]
    params: {late_clamp: 1, expected_activity: 0.2}
    inhibition: {kind: fffb, gain: 0, pool_gain: 2}
  ECout: {<<: *cortex, role: output, teacher: ECin}
  CA1:
    shape: [24, 20]
    pools: [6, 2]
    params: {expected_activity: 0.1}
    inhibition: {kind: fffb, gain: 0, pool_gain: 2.4}
  DG:  {shape: [25, 25], params: {expected_activity: 0.01}, inhibition: {kind: fffb, gain: 3.8}}
  CA3: {shape: [30, 10], params: {expected_activity: 0.02}, inhibition: {kind: fffb, gain: 2.8}}
edges:
  - {source: Input, target: ECin, connect: one_to_one, weight: 0.8, rule: none}
  - source: ECout
    target: ECin
    direction: feedback
    connect: one_to_one
    init: {low: 0.89, high: 0.91}
    gain: 0.5
    rule: none
  # CA1 listens to the cortex in the first and last quarters, and to CA3's recall in between.
  - {source: ECin, target: CA1, connect: pool_to_pool, phases: {minus: {absolute_gain: 0}}}
  - source: CA3
    target: CA1
    absolute_gain: 0
    phases: {minus: {absolute_gain: 1}}
    rule: {kind: hip_chl, hebbian: 0.01, balance: 1}
    rate: 0.1
  - {source: CA1, target: ECout, connect: pool_to_pool, feedback: free, absolute_gain: 4}
  # The perforant path
  - source: ECin
    target: DG
    connect: {fraction: 0.25}
    rule: {kind: hip_chl, hebbian: 0.5, correction_share: 0.1, early: 1, balance: 1}
    rate: 0.4
  - {source: ECin, target: CA3, connect: {fraction: 0.25}, rate: 0.15}
  - {source: CA3, target: CA3, gain: 0.1, rate: 0.1}
  # The mossy fibres are silent in the first quarter, and weaker in recall than in learning.
  - source: DG
    target: CA3
    connect: {fraction: 0.02}
    init: {low: 0.89, high: 0.91}
    gain: 4
    phases: {encode: {gain: 0}, minus: {test_gain: 1}}
    rule: none
node_defaults: {unit: leabra, params: {late_clamp: 1}}
learning: {protocol: hippocampus, rule: {kind: hip_encoder, balance: 1}}
training: {epochs: 8, stop: never}
data: {source: course/hip/train_ab.tsv}
# The tests leave out the second item of each pair. Go by their rmse: a pattern is right only if
# all 144 units are, and the course asks only for two thirds of the missing ones.
events:
  - {at: {epoch: 4}, data: course/hip/train_ac.tsv}
  - {every: {epochs: 1}, test: {data: course/hip/test_ab.tsv, name: AB}}
  - {every: {epochs: 1}, test: {data: course/hip/test_ac.tsv, name: AC}}
  - {every: {epochs: 1}, test: {data: course/hip/test_lure.tsv, name: never learned}}
