"""``python -m ungarble``."""

from ungarble.cli import main

main()
