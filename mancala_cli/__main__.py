"""`python -m mancala_cli`, which is also how torchrun starts the command."""

from mancala_cli.app import main

main()
