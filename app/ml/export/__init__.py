"""Models as ONNX files. Only this package needs the `onnx` extra."""
