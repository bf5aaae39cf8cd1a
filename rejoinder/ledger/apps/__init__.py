"""What a team has said about each app and its replies."""
