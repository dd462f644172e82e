description: Handwritten digits, 784-300-50-10, learned by GeneRec with weak, tied feedback
precision: float32
nodes:
  input:   {shape: [28, 28], role: input}
  hidden1: {shape: 300}
  hidden2: {shape: 50}
  output:  {shape: 10, role: output}
edges:
  - {source: input, target: hidden1}
  - {source: hidden1, target: hidden2, feedback: tied, feedback_gain: 0.1}
  - {source: hidden2, target: output, feedback: tied, feedback_gain: 0.1}
settling:
  method: iterate
  phases:
    minus: {steps: 5, start: rest, sweep: up}
    plus:  {steps: 3, start: minus, sweep: down}
learning:
  rule: generec
  rate: 1
  compensate: true  # a projection k layers below the top learns at rate / 0.1^k
  schedule: {epochs: [0, 15], factors: [1, 0.0667], shape: linear}
training: {epochs: 15, batch: 32, stop: never}
data: {source: mnist}
