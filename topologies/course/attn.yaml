description: Pathways for places and for objects compete, so a cue speeds the target that follows in its place
nodes:
  Input:
    shape: [2, 7]  # the first row is the cue, and the second the target
    role: input
    params: {late_clamp: 1, decay: 0, fixed_activity: 1, expected_activity: 0.07}
  V1:
    shape: [2, 7]
    params: &slow {decay: 0, tau: 7, tau_g: 3, g_e_noise: 0.001, noise_each_step: 1,
                   fixed_activity: 1, expected_activity: 0.05}
    inhibition: {kind: fffb, gain: 2, lag: 3}
  Spat1: {shape: [2, 5], pools: 5, params: {<<: *slow, expected_activity: 0.4}}
  Spat2: {shape: [2, 3], pools: 3, params: {<<: *slow, expected_activity: 0.6667}}
  Obj1: &objects
    shape: [2, 5]
    pools: 5
    params: {<<: *slow, expected_activity: 0.1}
    inhibition: {kind: fffb, gain: 0.85, lag: 3, pool_gain: 1, pool_feedback_gain: 0.5}
  Obj2: {<<: *objects, shape: [2, 3], pools: 3}
  Output:
    shape: [2, 1]
    role: output
    params: {<<: *slow, expected_activity: 0.5}
    inhibition: {kind: fffb, lag: 3}
edges:
  - {source: Input, target: V1, connect: one_to_one, gain: 3, feedback: none}
  # A spatial unit sees both objects in three places. An object's unit sees only that object there.
  - {source: V1, target: Spat1, connect: &both {window: [2, 3], stride: 1}, gain: 0.6, feedback_gain: 0.4}
  - {source: Spat1, target: Spat2, connect: *both, feedback_gain: 0.4}
  - {source: V1, target: Obj1, connect: {rectangle: [1, 3]}}
  - {source: Obj1, target: Obj2, connect: {rectangle: [1, 3]}}
  - {source: Obj2, target: Output, connect: {rectangle: [1, 3]}}
  - {source: Spat1, target: Obj1, gain: 2, feedback_gain: 0.5}
  - {source: Spat2, target: Obj2, gain: 2, feedback_gain: 0.5}
  - {source: Spat1, target: Spat1, absolute_gain: 0.4}
  - {source: Spat2, target: Spat2, absolute_gain: 0.4}
node_defaults: {unit: leabra, inhibition: {kind: fffb, gain: 1, lag: 3}}
edge_defaults: {connect: pool_to_pool, init: {value: 0.5}, feedback: free, feedback_gain: 0.25}
# The course ends a cue's trial after 100 steps, which changes the times by under 1 ms.
settling: {response_threshold: 0.5, phases: {minus: {steps: 220}}}
learning: {rule: none}
training: {epochs: 0}
# Or multi_objs.tsv, close_posner.tsv, reverse_posner.tsv or obj_attn.tsv
data: {source: course/attn/std_posner.tsv, sequence: Group}
