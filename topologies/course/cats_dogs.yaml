description: What is known of five cats and five dogs; give any features, and the rest are recalled
nodes:
  Name:         {shape: [1, 10], inhibition: {kind: fffb, gain: 4, lag: 3}}
  Identity:     {shape: [1, 10], role: hidden, inhibition: {kind: fffb, gain: 4, lag: 3}}
  Color:        {shape: [1, 4]}  # black, white, brown, orange
  FavoriteFood: {shape: [1, 4]}  # bugs, grass, scraps, shoe
  Size:         {shape: [1, 3]}  # small, medium, large
  Species:      {shape: [1, 2]}  # cat, dog
  FavoriteToy:  {shape: [1, 4]}  # string, feather, bone, shoe
edges:
  - {source: Name, target: Identity, connect: one_to_one}
  - {source: Color, target: Identity}
  - {source: FavoriteFood, target: Identity}
  - {source: Size, target: Identity}
  - {source: Species, target: Identity}
  - {source: FavoriteToy, target: Identity}
node_defaults:
  unit: leabra
  role: input
  params: {soft_clamp: 1, gain: 40, tau: 4, expected_activity: 0.25, fixed_activity: 1}
  inhibition: {kind: fffb, lag: 3}
edge_defaults: {feedback: free}
weights: course/cats_dogs/cats_dogs.wts
settling: {phases: {minus: {steps: 100}}}
learning: {rule: none}
training: {epochs: 0}
data: {source: course/cats_dogs/cats_dogs_pats.tsv}
