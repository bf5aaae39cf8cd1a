"""What the command line, the desk and the API share. It prints nothing and knows no HTML."""
