"""What is timed. A workload takes the data folder, if there is one, and yields comparisons."""

WORKLOADS = {
    "hierarchy": "vision:hierarchy",
    "steps": "vision:steps",
    "settle": "vision:settle",
    "letters": "vision:letters",
    "leabra": "leabra:leabra",
    "ensembles": "ensembles:ensembles",
    "mnist": "digits:mnist",
    "scaling": "scaling:scaling",
    "keyboard": "keyboard:keyboard",
}
