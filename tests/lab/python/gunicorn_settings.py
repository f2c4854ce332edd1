"""How gunicorn serves each API."""

import gc
import os
import pathlib
import sys

worker_class = "gthread"
timeout = 600
keepalive = 75
limit_request_line = 8190
control_socket_disable = True
# time, "request", status, bytes, milliseconds, "user agent"
access_log_format = '%(t)s "%(r)s" %(s)s %(B)s %(M)s "%(a)s"'


def post_fork(server, worker):
    del sys.argv[1:]  # or the OpenStack service would parse gunicorn's options
    gc.set_threshold(50_000, 20, 20)


def post_worker_init(worker):
    # Neutron leaves these two steps to its first request. Left so, a first request
    # that lists ports gets a 500, and concurrent first requests can get a 403.
    if "neutron" in sys.modules:
        from neutron import policy
        from sqlalchemy import orm

        orm.configure_mappers()
        policy.init()
    # Otherwise much of a worker's time goes to scanning its own modules for cycles.
    gc.freeze()
    pathlib.Path(os.environ["TMPDIR"], f"ready.{worker.pid}").touch()
