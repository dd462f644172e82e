title: "Hebbian learning and generalisation (Saifullah, Kovordanyi and Roy)"
notes:
  - >-
    Each writer is novel once, and the next five train. The two runs of a pair share their seed,
    weights, split and order. Intervals are across novel writers, whose training sets overlap and
    who share one draw of weights.
  - >-
    "Same writers" is the paper's test split: shifted copies of the training images. The published
    figures are the means of five runs on the authors' own letters.
  - >-
    Training error is counted as in Emergent: over an epoch's own trials, each in its minus phase.
names:
  test_error: same-writer error
  novel_error: novel-writer error
  online_error: training error
  epochs_to_10: epochs to 10 % training error

sweeps:
  pairs:
    topology: letters
    writers: all
    replicates: 1
    runs: true
    # The splits are tested, and the weights kept, only at the end.
    set: {training.test_every: 1000, record.every: 1000, record.trials: none}
    rows:
      - label: no Hebb
        set: {learning.hebb: 0, edges.input.v1.hebb: 0}
        published:
          test_error: [3.16, 1, 1.66, 1.66, 1]
          novel_error: [18.5, 14.16, 20.33, 15.33, 16.16]
        reason: &other-letters >-
          These are other letters than the authors', and the paper gives neither its unit model nor
          its inhibition, rates or epochs. Which of these matters is not known.
      - label: Hebb
        published:
          test_error: [1.33, 0.66, 0.66, 0.66, 0.76]
          novel_error: [3.9, 4.1, 11.98, 2.03, 7.04]
        reason: *other-letters
    quick: {writers: 2, set: {training.epochs: 4, data.split.writers: 2}}

tables:
  - {kind: scores, title: "Table 1: error", of: pairs, measures: [test_error, novel_error]}
  - kind: paired
    title: What Hebbian learning changes
    of: pairs
    measures: [test_error, novel_error, epochs_to_10]
  - {kind: writers, title: Each pair, of: pairs, measures: [test_error, novel_error, epochs_to_10]}
  - {kind: units, title: "The first pair's units, on its training images", of: pairs}

figures:
  learning-curves:
    kind: timeline
    of: pairs
    measures: online_error
    caption: Training error, as the mean over the novel writers with its 95 % interval.
  errors:
    kind: outcomes
    of: pairs
    measures: [test_error, novel_error]
    caption: Measured and published error.
  fields-hebb:
    kind: fields
    of: Hebb
    layer: v1
    pool: [2, 0]
    caption: "Figure 3: receptive and projective fields of V1's lower left pool, with Hebbian learning."
  fields-no-hebb:
    kind: fields
    of: no Hebb
    layer: v1
    pool: [2, 0]
    caption: "Figure 4: the same pool of the same pair, without Hebbian learning."
