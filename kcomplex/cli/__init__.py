"""The commands. They read files, call the library and print: no mathematics."""
