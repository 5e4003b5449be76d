"""What each edit tells about its editor and its fate. Pure: tables in, tables out."""
