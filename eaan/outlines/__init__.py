"""From a phrase's coarse attention to a mask that follows its object's edges. Arrays and photos only: no torch."""
