"""Running pretrained networks. Only these modules import PyTorch, transformers and ONNX Runtime."""
