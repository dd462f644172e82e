title: "Handwritten digits (Csiba 2014, table 9 and figures 22 and 23)"
notes:
  - >-
    Accuracy is on MNIST's 10,000 test digits. The thesis trained on 38,000 digits and tested on
    4,000 others; the TLR rows train on as many, and the others on all 60,000.
names:
  nodes.hidden.rate: λh
  learning.rate: λv
  test_accuracy: test accuracy
  validation_accuracy: validation accuracy

sweeps:
  linear:
    topology: perceptron
    set:
      nodes.input.shape: [28, 28]
      nodes.output.shape: 10
      data.source: mnist
      learning.rate: 0.1
      training: {epochs: 5, stop: never}
    replicates: 3
    rows:
      - label: Linear classifier
        published: {test_accuracy: 88}
        reason: &lecun The figure is from LeCun and others (1998), whose training was different.
    quick: &quick {replicates: 1, set: {training.epochs: 1}}
  backprop:
    topology: mnist-backprop
    set: {training.test_every: 15}
    replicates: 3
    rows: [{label: Backprop 784-300-10, published: {test_accuracy: 95.3}, reason: *lecun}]
    quick: *quick
  tlr:
    topology: mnist-tlr
    set: {record.every: 1000, record.trials: none}
    replicates: 3
    runs: true
    rows:
      - label: TLR 784-300-10
        published: {test_accuracy: 88.47}
        reason: The published figure is the best of a map, and accuracy swings from epoch to epoch.
      - {label: "TLR, λh = 0", set: {nodes.hidden.rate: 0}}
    quick: *quick
  generec:
    topology: mnist
    set: {training.test_every: 15}
    replicates: 3
    rows:
      - label: GeneRec 784-300-50-10
        published: {test_accuracy: 43.22}
        reason: >-
          The author's program had no biases and no settling. This row is the bundled `mnist`,
          which has both, and weak feedback.
    quick: *quick
  map:
    topology: mnist-tlr
    set: {training.epochs: 1, data.split.validation: 0.9}
    replicates: 1
    vary: {nodes.hidden.rate: "log:1e-8:0.01:4", learning.rate: "log:0.001:1:4"}
    rows: [{label: TLR}]
    quick: {vary: {nodes.hidden.rate: [1e-8, 0.01], learning.rate: [0.01, 0.1]}}

tables:
  - {kind: scores, title: Table 9, of: [linear, backprop, tlr, generec], measures: test_accuracy}

figures:
  map:
    kind: map
    of: map
    measures: validation_accuracy
    caption: "Figure 22, from one network a cell and one pass over 6,000 digits."
  backward:
    kind: backward
    of: TLR 784-300-10
    caption: >-
      Figure 23: the first TLR network's input layer, with each digit clamped on its output. At this
      rate every image bears traces of the last digits learned; beside them is what sets each apart.
