data "openstack_networking_network_v2" "outside" {
  name = "public"
}

data "openstack_networking_secgroup_v2" "default" {
  name = "default"
}

resource "terraform_data" "password" {
  input = "hunter2-in-state"
}

resource "openstack_networking_router_v2" "edge" {
  name                = "edge"
  external_network_id = data.openstack_networking_network_v2.outside.id
}

module "team" {
  source   = "./team"
  for_each = { red = "10.1.0.0/24", blue = "10.2.0.0/24" }
  name     = each.key
  cidr     = each.value
  router   = openstack_networking_router_v2.edge.id
}

resource "openstack_networking_network_v2" "app" {
  name = "Shop's network"
}

resource "openstack_networking_subnet_v2" "app" {
  name       = "app"
  network_id = openstack_networking_network_v2.app.id
  cidr       = "10.0.0.0/24"
}

resource "openstack_networking_port_v2" "uplink" {
  network_id = openstack_networking_network_v2.app.id
  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.app.id
    ip_address = "10.0.0.1"
  }
}

resource "openstack_networking_router_interface_v2" "app" {
  router_id = openstack_networking_router_v2.edge.id
  port_id   = openstack_networking_port_v2.uplink.id
}

resource "openstack_networking_router_route_v2" "office" {
  router_id        = openstack_networking_router_interface_v2.app.router_id
  destination_cidr = "192.168.0.0/24"
  next_hop         = "10.0.0.250"
}

resource "openstack_compute_secgroup_v2" "ssh" {
  name        = "ssh"
  description = "A type that provider 3.0 removed"
  rule {
    from_port   = 22
    to_port     = 22
    ip_protocol = "tcp"
    cidr        = "192.168.0.0/24"
  }
}

resource "openstack_networking_secgroup_v2" "web" {
  name = "web"
}

resource "openstack_networking_secgroup_rule_v2" "open" {
  for_each = {
    ours   = openstack_networking_secgroup_v2.web.id
    theirs = data.openstack_networking_secgroup_v2.default.id
  }
  security_group_id = each.value
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 443
  port_range_max    = 443
}

resource "openstack_compute_keypair_v2" "ops" {
  name = "ops-key"
}

resource "openstack_compute_servergroup_v2" "web" {
  name     = "web"
  policies = ["anti-affinity"]
}

resource "openstack_blockstorage_volume_v3" "data" {
  count = 2
  name  = "shop-data-${count.index}"
  size  = 1
}

resource "openstack_networking_port_v2" "web" {
  count              = 2
  network_id         = openstack_networking_subnet_v2.app.network_id
  security_group_ids = [openstack_networking_secgroup_v2.web.id]
  depends_on         = [openstack_networking_port_v2.uplink]
}

resource "openstack_compute_instance_v2" "web" {
  count      = 2
  name       = "www${count.index + 1}"
  image_name = "cirros"
  flavor_id  = "1"
  key_pair   = openstack_compute_keypair_v2.ops.name
  user_data  = "#cloud-config\n"
  scheduler_hints {
    group = openstack_compute_servergroup_v2.web.id
  }
  network {
    port = openstack_networking_port_v2.web[count.index].id
  }
}

resource "openstack_compute_volume_attach_v2" "data" {
  count       = 2
  instance_id = openstack_compute_instance_v2.web[count.index].id
  volume_id   = openstack_blockstorage_volume_v3.data[count.index].id
}

data "openstack_images_image_v2" "cirros" {
  name = "cirros"
}

resource "openstack_blockstorage_volume_v3" "root" {
  name     = "db-root"
  size     = 1
  image_id = data.openstack_images_image_v2.cirros.id
}

resource "openstack_compute_instance_v2" "db" {
  for_each        = toset(["eu/1"])
  name            = "db"
  flavor_id       = "1"
  admin_pass      = "hunter2-for-root"
  metadata        = { admin_pass = "hunter2-in-metadata", role = "db" }
  security_groups = [openstack_compute_secgroup_v2.ssh.name]
  block_device {
    uuid                  = openstack_blockstorage_volume_v3.root.id
    source_type           = "volume"
    destination_type      = "volume"
    delete_on_termination = true
  }
  network {
    uuid = openstack_networking_subnet_v2.app.network_id
  }
  depends_on = [openstack_networking_router_interface_v2.app]
}

resource "openstack_compute_floatingip_v2" "db" {
  pool = "public"
}

resource "openstack_compute_floatingip_associate_v2" "db" {
  floating_ip = openstack_compute_floatingip_v2.db.address
  instance_id = openstack_compute_instance_v2.db["eu/1"].id
}

resource "openstack_lb_loadbalancer_v2" "www" {
  name          = "www"
  vip_subnet_id = openstack_networking_subnet_v2.app.id
  depends_on    = [openstack_networking_router_interface_v2.app]
}

resource "openstack_lb_listener_v2" "https" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.www.id
  protocol        = "TCP"
  protocol_port   = 443
}

resource "openstack_lb_pool_v2" "https" {
  listener_id = openstack_lb_listener_v2.https.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

resource "openstack_lb_member_v2" "web" {
  count         = 2
  pool_id       = openstack_lb_pool_v2.https.id
  address       = openstack_networking_port_v2.web[count.index].all_fixed_ips[0]
  protocol_port = 443
}

resource "openstack_networking_floatingip_v2" "www" {
  pool = "public"
}

resource "openstack_networking_floatingip_associate_v2" "www" {
  floating_ip = openstack_networking_floatingip_v2.www.address
  port_id     = openstack_lb_loadbalancer_v2.www.vip_port_id
}
