import sys

from btrsuper.apps.cli import main

sys.exit(main())
