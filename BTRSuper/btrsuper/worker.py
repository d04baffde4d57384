"""`python -m btrsuper.worker`."""

from btrsuper.apps.worker.server import main

if __name__ == "__main__":
    main()
