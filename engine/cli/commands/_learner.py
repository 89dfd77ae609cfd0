def run() -> None:
    """Train or evaluate on the window's behalf."""
    from affectscope.engine.learning.worker import serve

    serve()
