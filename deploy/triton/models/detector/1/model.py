"""Every detector, by name, with its gradients: the in-process engine behind Triton."""

from seewhy.detection.triton_engine import answerer
from seewhy.inference.triton_shell import triton_model

TritonPythonModel = triton_model(answerer)
