"""Keeping LSL on this machine: by default, its discovery sends to the whole network."""

import os
from pathlib import Path

_CONFIG = """\
[ports]
IPv6 = disable
{ports}
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {{127.0.0.1}}

[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}

[log]
level = -2
"""


def confine_to_this_machine(folder: Path, *, private_port: int | None = None) -> None:
    """Confine this process and its children. Call it before their first use of LSL.

    With `private_port`, they use the 64 ports after it and see no other program's streams.
    """
    ports, session = "", "default"
    if private_port is not None:
        ports = f"MulticastPort = {private_port}\nBasePort = {private_port + 2}\nPortRange = 62\n"
        session = f"private-{os.getpid()}"
    config = folder / "lsl_loopback.cfg"
    config.write_text(_CONFIG.format(ports=ports, session=session), encoding="utf-8")
    os.environ["LSLAPICFG"] = str(config.resolve())
