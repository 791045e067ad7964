import sys

from edgekern.cli import main

sys.exit(main())
