description: An infant who has found a toy at A reaches there again, though it was just hidden at B
nodes:
  Location:
    shape: 3  # A, B, C
    role: input
    params: &units {late_clamp: 1, decay: 0, gain: 20, tau: 10, fixed_activity: 1, expected_activity: 0.05,
                    long_gain: 0.6, long_start: 0.2, long_min: 0.1, long_trials: 100}
  Cover: {shape: 2, role: input, params: *units}
  Toy: {shape: 2, role: input, params: *units}
  Hidden: {shape: 3, params: *units, inhibition: {kind: fffb, gain: 1.3, feedback_gain: 0.5}}
  GazeExpect: {shape: 3, params: *units, inhibition: {kind: fffb, gain: 2, feedback_gain: 0.5}}
  Reach: {shape: 3, role: input, params: {<<: *units, gain: 100}, inhibition: {kind: fffb, gain: 1.7}}
edges:
  - source: Location
    target: Hidden
    weight: &same_place [[0.7, 0.3, 0.3], [0.3, 0.7, 0.3], [0.3, 0.3, 0.7]]
    absolute_gain: 1.5
  - {source: Cover, target: Hidden, weight: 0.3, absolute_gain: 1.5, rate: 0.005}
  - {source: Toy, target: Hidden, weight: 0.3, absolute_gain: 1.5, rate: 0.005}
  # This weight holds the place in mind. It stands for age: 0.7 is an older infant.
  - {source: Hidden, target: Hidden, connect: one_to_one, weight: 0.4, rule: none}
  - {source: Hidden, target: GazeExpect, weight: *same_place, absolute_gain: 1.5}
  - {source: GazeExpect, target: GazeExpect, connect: one_to_one, weight: 0.3, rule: none}
  - {source: Hidden, target: Reach, direction: lateral, weight: *same_place, rule: none}
node_defaults: {unit: leabra}
settling: {phases: {minus: {steps: 12}, plus: {steps: 4}}}
learning:
  rule: {kind: xcal, error: 0, hebbian: 1, adaptive: 0, normalise: 0, momentum: 0}
  rate: 0.02
training:
  epochs: 1
  shuffle: false
  trials:
    - {name: delay, where: {name: "*delay"}, rate: 0}
    - {name: choice, where: {name: "*choice"}, roles: {Reach: hidden}}  # until then, it is held at 0
data: {source: course/a_not_b/a_not_b_delay3.tsv, sequence: Group}  # or delay1, or delay5
