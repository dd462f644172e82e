description: Reading is practised more than naming colours, so only naming is slowed by a conflict
nodes:
  Colors:
    shape: 2  # green, red
    role: input
    params: &units {late_clamp: 1, gain: 40, fixed_activity: 1, expected_activity: 0.5, long_gain: 1,
                    long_start: 0.2, long_min: 0.05, hebbian_min: 0.05, hebbian_max: 0.05}
  Words: {shape: 2, role: input, params: *units}
  Hidden: {shape: 4, params: *units, inhibition: {kind: fffb, gain: 3, feedback_gain: 0.5}}
  PFC: {shape: 2, role: input, params: {<<: *units, expected_activity: 0.4}}  # name, read
  Output:
    shape: 2
    role: output
    params: {<<: *units, expected_activity: 0.4}
    inhibition: {kind: fffb, gain: 2.1, feedback_gain: 0.5}
edges:
  - {source: Colors, target: Hidden, connect: {pairs: [[0, 0], [1, 1]]}}
  - {source: Words, target: Hidden, connect: {pairs: [[0, 2], [1, 3]]}}
  - source: PFC
    target: Hidden
    connect: {rectangle: 1, step: 0.5}
    gain: 0.3
    rule: &hebbian {kind: xcal, hebbian: 0.1, adaptive: 0, normalise: 0, momentum: 0}
    rate: 0.01
  - source: Hidden
    target: Output
    feedback: free
    feedback_gain: 0.2
    rule: *hebbian
    rate: 0.08
    feedback_rate: 0.04
node_defaults: {unit: leabra}
edge_defaults: {init: {value: 0.25}}
settling: {response_threshold: 0.51}
learning: {rule: {kind: xcal, normalise: 0, momentum: 0}}
training: {epochs: 55, stop: never}
data: {source: course/stroop/stroop_train.tsv, frequency: Freq}
events:
  # The test is in slow motion, which spreads the response times out.
  - at: {epoch: 55}
    set: {nodes.Hidden.params.tau: 30, nodes.Output.params.tau: 30, settling.phases.minus.steps: 250}
  - {at: {epoch: 55}, test: {data: course/stroop/stroop_test.tsv, name: Stroop}}
