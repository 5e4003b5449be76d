"""How likely each page is to be in the news, at each of its edits. It works on whole columns."""
