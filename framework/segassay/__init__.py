"""Run and evaluate image segmentation."""
