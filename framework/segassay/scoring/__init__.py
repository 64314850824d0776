"""From label maps to numbers: settle the protocol, apply it, measure, and sum up."""
