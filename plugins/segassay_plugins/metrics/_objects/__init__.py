"""Finding and matching objects, for the detection, instance and panoptic metrics."""
