def run() -> None:
    """The recorder process of a live session."""
    from affectscope.engine.acquisition.recorder import run_recorder

    run_recorder()
