"""Creates one part of a new lab's fixtures through the APIs."""

import sys

from keystoneauth1 import identity, session

part, password, keystone, neutron, nova, placement, glance = sys.argv[1:]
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
    for name, kind, url in [
        ("neutron", "network", neutron),
        ("nova", "compute", f"{nova}/v2.1"),
        ("placement", "placement", placement),
        ("glance", "image", glance),
    ]:
        service = create(v3, "service", name=name, type=kind)
        for interface in ("public", "internal"):
            create(v3, "endpoint", service_id=service, interface=interface, url=url, region_id="RegionOne")
elif part == "compute":
    create(f"{nova}/v2.1", "flavor", id="1", name="m1.tiny", vcpus=1, ram=512, disk=1)
    image = admin.post(
        f"{glance}/v2/images",
        json={"name": "cirros", "visibility": "public", "disk_format": "raw", "container_format": "bare"},
    ).json()
    admin.put(glance + image["file"], data=bytes(4096), headers={"Content-Type": "application/octet-stream"})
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
