"""Why a score is low: what each kind of error costs, and which of those costs are more than chance."""
