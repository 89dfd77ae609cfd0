from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json, print_notices


def run(as_json: options.AsJson = False) -> None:
    """List the LSL streams that can be recorded."""
    from affectscope.engine.acquisition.discovery import list_streams
    from affectscope.engine.sessions.recovery import unfinished_sessions

    headers, problems = list_streams()
    print_notices([*problems, *(session.describe() for session in unfinished_sessions())])
    if as_json:
        print_json(
            [
                {
                    "name": header.name,
                    "type": header.type,
                    "host": header.host,
                    "source_id": header.source_id,
                    "choice": header.choice,
                    "rate_hz": header.rate_hz,
                    "device": header.device,
                    "simulated": header.simulated,
                    "channels": [
                        {"label": channel.label, "signal": channel.signal, "unit": channel.unit}
                        for channel in header.channels
                    ],
                }
                for header in headers
            ]
        )
        return
    for header in headers:
        rate = f"{header.rate_hz:g} Hz" if header.rate_hz else "irregular"
        signals = ", ".join(dict.fromkeys(channel.signal for channel in header.channels))
        simulated = "; simulated" if header.simulated else ""
        print(f"{header.choice}\n    {header.channel_count} × {rate}; {signals}{simulated}")
    if not headers:
        print("No LSL stream was found. Start the device's LSL program, or `affectscope replay`.")
