"""The desktop bundle's one program: the window, every command, and their worker processes."""

import multiprocessing

if __name__ == "__main__":
    multiprocessing.freeze_support()

    from affectscope.engine.cli.main import main

    main()
