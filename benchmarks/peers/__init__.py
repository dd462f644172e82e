"""The same models in other tools, each as fast as we could make it. None imports bionet."""
