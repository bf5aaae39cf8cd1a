"""What an operator touches: the command line, the desk and the deployment files."""
