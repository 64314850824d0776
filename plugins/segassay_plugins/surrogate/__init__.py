"""Learned stand-ins for costly metrics, after Minervini, Rusu and Tsaftaris."""
