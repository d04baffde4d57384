import sys

from btrsuper.cli import main

sys.exit(main())
