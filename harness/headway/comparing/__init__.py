"""`headway compare`."""
