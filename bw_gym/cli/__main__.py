"""Makes `python -m bw_gym.cli` the `bw-gym` command."""

from bw_gym.cli import main

main()
