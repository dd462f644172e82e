description: The two readings of a Necker cube compete, and noise decides which of them is seen
nodes:
  NeckerCube:
    unit: leabra
    shape: [4, 4]
    pools: [1, 2]  # the eight corners of each reading
    role: input
    inhibition: {kind: fffb, gain: 1.4, feedback_gain: 0.5}
    params:
      soft_clamp: 0.1
      tau: 6
      g_e_noise: 0.01
      noise_each_step: 1
      adaptation: 0  # at 1.2 the winner tires, and over 1,000 steps the cube flips back and forth
      slow_rise: 0.005
      slow_max: 0.2
      expected_activity: 0.35
      fixed_activity: 1
edges:
  - {source: NeckerCube, target: NeckerCube}
weights: course/necker_cube/necker_cube.wts
settling: {phases: {minus: {steps: 100}}}
learning: {rule: none}
training: {epochs: 0}
data: {source: necker_cube.csv}  # the same input to every corner, ten times
