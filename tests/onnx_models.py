"""ONNX files whose answers are known."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save


def convolution(path, weights, shape, *, then=None, stride=1, channels_last=False, **options):
    """An ONNX file with one convolution that pads with zeros, and optionally one more operator."""
    axes = weights.ndim - 2
    pads = [side // 2 for side in weights.shape[2:]] * 2
    steps = [("Conv", ["w"], {"pads": pads, "strides": [stride] * axes})]
    if then:
        steps.append((then, [], {"axis": 1}))
    if channels_last:
        steps = [("Transpose", [], {"perm": [0, 3, 1, 2]}), *steps, ("Transpose", [], {"perm": [0, 2, 3, 1]})]
    nodes = [
        helper.make_node(name, [f"t{index}", *inputs], [f"t{index + 1}"], **settings)
        for index, (name, inputs, settings) in enumerate(steps)
    ]
    image = helper.make_tensor_value_info("t0", TensorProto.FLOAT, shape)
    result = helper.make_empty_tensor_value_info(f"t{len(steps)}")
    graph = helper.make_graph(nodes, "net", [image], [result], [numpy_helper.from_array(np.float32(weights), "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **options)
    return path
