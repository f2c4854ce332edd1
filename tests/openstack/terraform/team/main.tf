terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "name" {}
variable "cidr" {}
variable "router" {}

resource "openstack_networking_network_v2" "lan" {
  name = "${var.name}-lan"
}

resource "openstack_networking_subnet_v2" "lan" {
  network_id = openstack_networking_network_v2.lan.id
  cidr       = var.cidr
}

resource "openstack_networking_router_interface_v2" "lan" {
  router_id = var.router
  subnet_id = openstack_networking_subnet_v2.lan.id
}
