"""What a review says, worked out once for all that follows."""
