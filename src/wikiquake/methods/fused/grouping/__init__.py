"""Which pages make one story, and how stories live and end. It works one edit at a time."""
