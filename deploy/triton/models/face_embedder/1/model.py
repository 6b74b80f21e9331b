"""Every face embedder, by name, with the masking beside it: the in-process engine behind Triton."""

from seewhy.face.triton_engine import answerer
from seewhy.inference.triton_shell import triton_model

TritonPythonModel = triton_model(answerer)
