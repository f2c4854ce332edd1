"""Small stacks with room for one more line."""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
LINE = 8  # where that line stands, in each of them


def subnet(line):
    return (
        'version: "1.1"\nnetworks:\n  app:\nsubnets:\n  app:\n'
        f"    network: app\n    cidr: 10.0.0.0/24\n    {line}\n"
    )


def server(line):
    return (
        'version: "1.1"\nnetworks: {app: {}}\nservers:\n  web:\n'
        f"    image: debian\n    flavor: small\n    networks: [app]\n    {line}\n"
    )


def network(line):
    return f'version: "1.1"\n\n\n\nnetworks:\n  app:\n    protect: false\n    {line}\n'
