"""`headway run` and `headway check`: planning, launching, handling faults and resuming."""
