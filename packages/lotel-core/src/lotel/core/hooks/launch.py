"""The script that an installed hook runs, as `python -I -S launch.py RUNTIME ...`.

`-I` keeps the user's project off the import path. `-S` skips site-packages, so this adds the one folder it is in.
A script is compiled at every start, so everything else is in the runner.
"""

import os
import sys

if __name__ == "__main__":
    try:
        sys.path.append(os.path.abspath(os.path.join(__file__, "..", "..", "..", "..")))
        from lotel.core.hooks.runner import main

        main(sys.argv[1:])
    finally:
        # Any other status can block the agent. Everything is written already, so Python's clean-up is skipped too.
        os._exit(0)
