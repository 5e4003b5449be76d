"""Wikipedia's Current events portal: reading it, and comparing events with it."""
