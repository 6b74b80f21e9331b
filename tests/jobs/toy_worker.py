"""The `seewhy` command, with the toy job in place of the detection service's."""

import sys
from types import SimpleNamespace

from seewhy.cli import main
from tests.jobs.toy import KIND

if __name__ == "__main__":
    sys.modules["seewhy.detection.tasks"] = SimpleNamespace(kinds=lambda _: [KIND])
    main()
