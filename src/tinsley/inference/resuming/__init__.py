"""What lets an interrupted run go on to the result that it would have had."""
