"""Commands that bring reviews in, answer them and take them out."""
