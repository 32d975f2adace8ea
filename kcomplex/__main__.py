"""`python -m kcomplex`."""

from kcomplex.cli.app import main

main()
