"""What it takes to run Rejoinder on several machines. None of it is in the wheel."""
