"""Creates one part of a new lab's fixtures through the APIs."""

import sys

from keystoneauth1 import identity, session

part, password, *services = sys.argv[1:]
urls = dict(service.split("=") for service in services)
keystone, neutron, nova, glance, cinder = map(urls.get, ["keystone", "neutron", "nova", "glance", "cinder"])
admin = session.Session(
    timeout=120,
    auth=identity.V3Password(
        f"{keystone}/v3",
        username="admin",
        password=password,
        project_name="admin",
        user_domain_id="default",
        project_domain_id="default",
    ),
)


def create(base, kind, **fields):
    return admin.post(f"{base}/{kind}s", json={kind: fields}).json()[kind]["id"]


if part == "identity":
    v3 = f"{keystone}/v3"
    role_ids = {role["name"]: role["id"] for role in admin.get(f"{v3}/roles").json()["roles"]}
    for name, project_name, roles in [
        ("service", "service", ["admin", "service"]),
        ("alice", "alpha", ["member"]),
        ("bob", "beta", ["member"]),
    ]:
        project = create(v3, "project", name=project_name, domain_id="default")
        user = create(v3, "user", name=name, password=password, domain_id="default")
        for role in roles:
            admin.put(f"{v3}/projects/{project}/users/{user}/roles/{role_ids[role]}")
    for name, kind, path in [
        ("neutron", "network", ""),
        ("nova", "compute", "/v2.1"),
        ("placement", "placement", ""),
        ("glance", "image", ""),
        ("cinder", "block-storage", "/v3"),
        ("octavia", "load-balancer", ""),
    ]:
        if name not in urls:
            continue
        url = urls[name] + path
        service = create(v3, "service", name=name, type=kind)
        for interface in ("public", "internal"):
            create(v3, "endpoint", service_id=service, interface=interface, url=url, region_id="RegionOne")
elif part == "compute":
    create(f"{nova}/v2.1", "flavor", id="1", name="m1.tiny", vcpus=1, ram=512, disk=1)
    create(f"{nova}/v2.1", "flavor", id="2", name="m1.medium", vcpus=2, ram=2048, disk=20)
    create(f"{nova}/v2.1", "flavor", id="3", name="m1.diskless", vcpus=1, ram=1024, disk=0)
    for fields in [{"name": "cirros"}, {"name": "debian", "min_disk": 2, "min_ram": 1024}]:
        image = admin.post(
            f"{glance}/v2/images",
            json={"visibility": "public", "disk_format": "raw", "container_format": "bare", **fields},
        ).json()
        admin.put(
            glance + image["file"], data=bytes(4096), headers={"Content-Type": "application/octet-stream"}
        )
elif part == "volume":
    for name, specs in [("fast", {}), ("multiattach", {"multiattach": "<is> True"})]:
        admin.post(f"{cinder}/v3/types", json={"volume_type": {"name": name, "extra_specs": specs}})
elif part == "network":
    v2 = f"{neutron}/v2.0"
    public = create(
        v2,
        "network",
        name="public",
        is_default=True,
        **{"router:external": True, "provider:network_type": "flat", "provider:physical_network": "public"},
    )
    create(
        v2, "subnet", name="public", network_id=public, ip_version=4, cidr="172.24.4.0/24", enable_dhcp=False
    )
    create(
        v2,
        "subnetpool",
        name="default-pool",
        prefixes=["10.128.0.0/12"],
        default_prefixlen=20,
        shared=True,
        is_default=True,
    )
