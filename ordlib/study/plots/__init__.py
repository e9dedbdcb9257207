"""Pictures of a fitted model, which `ordlib.plots` offers."""
