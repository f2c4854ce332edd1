"""Nova's compute daemon, whose fake hypervisor attaches and detaches any interface.

As shipped it keeps a table of interfaces on each host, which a resize leaves behind. A server that has moved
could then never detach a port.
"""

from nova.cmd import compute  # it must come first, to choose how the daemon runs its threads

# isort: split
from nova.virt import fake


def succeed(*arguments):
    pass


fake.FakeDriver.attach_interface = fake.FakeDriver.detach_interface = succeed
compute.main()
