# Every section and nearly every key of the format.
version: "1.1"
stack: shop
project: shop
provider: {name: local}
forget: [network.old, "server.gone[2]"]

variables:
  size: small
  servers: 2
  dns: [10.0.0.53, 10.0.0.54]
  labels: {role: web}
  flavor: m1.${var.size}

site:
  ml2_conf: ml2_conf.ini
  default_ranges:
    - {network_type: vxlan, minimum: 1, maximum: 1000}
  dhcp_addresses: 1
  ipam: sequential

x-server: &server
  image: debian-12
  flavor: ${var.flavor}

segment_ranges:
  vlans: {network_type: vlan, physical_network: physnet1, minimum: 100, maximum: 105, project: shop}

subnet_pools:
  tenants:
    prefixes: [10.0.0.0/16]
    default_prefixlen: 24
    default_quota: 1024
    shared: true

networks:
  public: {network_type: flat, physical_network: public, external: true, is_default: true}
  app:
    mtu: 1400
    description: Büro 東京
    tags: [b, a]
    protect: true

subnets:
  public: {network: public, cidr: 203.0.113.0/28, enable_dhcp: false}
  app:
    network: app
    cidr: 10.0.0.0/24
    subnet_pool: tenants
    gateway_ip: 10.0.0.1
    allocation_pools: [{start: 10.0.0.10, end: 10.0.0.99}]
    dns_nameservers: ${var.dns}
    host_routes:
      - {destination: 192.168.0.0/16, nexthop: 10.0.0.2}
    service_types: ["compute:nova", "network:router_interface"]
  six: {network: app, cidr: "2001:db8::/64", ipv6_address_mode: slaac, ipv6_ra_mode: slaac}

security_groups:
  web:
    rules:
      - {protocol: tcp, port_range_min: 443, port_range_max: 443, remote_ip_prefix: "::/0"}
      - {direction: egress, remote_group: default}

routers:
  edge:
    external_network: public
    external_fixed_ips: [{subnet: public}]
    subnets: [six, app]

ports:
  nic:
    count: ${var.servers}
    network: app
    device_owner: "compute:nova"
    allowed_address_pairs: [{ip_address: 10.0.0.200}]
  vip:
    network: app
    device_owner: "compute:nova"
    fixed_ips: [{subnet: app, ip_address: 10.0.0.200}]
    mac_address: fa:16:3e:00:00:01

servers:
  web:
    <<: *server
    count: ${var.servers}
    name: www
    moved_from: front
    networks: [{port: nic}]
    metadata: ${var.labels}
  db:
    <<: *server
    ignore_changes: [image]
    networks:
      - app
      - {subnet: app, fixed_ip: 10.0.0.201}
    security_groups: [web, default]
    user_data: |
      #!/bin/sh
      echo ${HOME}

floating_ips:
  www: {network: public, server: "web[1]"}
