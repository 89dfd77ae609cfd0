"""The desktop bundle's one program: the window, every command, and their worker processes."""

import multiprocessing
import runpy
import sys

LOKY = "joblib.externals.loky.backend"

if __name__ == "__main__":
    multiprocessing.freeze_support()
    # joblib starts its helpers as if this program were Python itself.
    if sys.argv[1:3] == ["-m", f"{LOKY}.popen_loky_posix"]:
        del sys.argv[1:3]
        runpy.run_module(f"{LOKY}.popen_loky_posix", run_name="__main__")
    elif sys.argv[-2:-1] == ["-c"] and sys.argv[-1].startswith(f"from {LOKY}.resource_tracker "):
        exec(sys.argv[-1])
    else:
        from affectscope.engine.cli.main import main

        main()
