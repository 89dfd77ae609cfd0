def run() -> None:
    """The analysis process of a live session."""
    from affectscope.engine.acquisition.link import Door

    door = Door()  # Before the slow imports, so that it notices a parent that dies during them.

    from threadpoolctl import threadpool_limits

    from affectscope.engine.acquisition.analysis import run_analysis

    with threadpool_limits(1):
        run_analysis(door)
