"""What the metrics of hierarchies and soft boundary maps share."""
