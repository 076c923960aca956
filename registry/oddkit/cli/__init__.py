"""The command line: it parses arguments and prints, and leaves the work to the library."""
