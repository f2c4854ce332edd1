floating_ips:
  www:
    network: public
    server: web
networks:
  app:
    description: Front ends
    tags:
    - blue
  public:
    existing: true
ports:
  vip:
    allowed_address_pairs:
    - ip_address: 10.9.0.0/24
    network: app
    security_groups:
    - web
provider:
  cloud: alice
  name: openstack
routers:
  edge:
    external_network: public
    subnets:
    - app
security_groups:
  web:
    rules:
    - port_range_max: 443
      port_range_min: 443
      protocol: tcp
      remote_ip_prefix: 0.0.0.0/0
    - remote_group: web
servers:
  web:
    flavor: m1.tiny
    image: cirros
    networks:
    - app
    security_groups:
    - web
    user_data: hello
stack: shop
subnet_pools:
  inner:
    default_prefixlen: 24
    prefixes:
    - 10.0.0.0/16
subnets:
  app:
    dns_nameservers:
    - 9.9.9.9
    - 1.1.1.1
    network: app
    subnet_pool: inner
version: '1.1'
