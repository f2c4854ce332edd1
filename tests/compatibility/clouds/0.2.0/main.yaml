version: "1.2"
stack: cluster
provider: {name: openstack}
key_pairs:
  ops: {public_key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIi3dXGZwznFK+7AhEkZdZqoAsosMvJh09J8nFJSi5Od replace-this-with-your-own"}
networks:
  public: {existing: true}
  nodes: {}
subnets:
  nodes: {network: nodes, cidr: 10.10.0.0/24, reserve: {first: 10}}
routers:
  edge: {external_network: public, subnets: [nodes], routes: [{destination: 192.0.2.0/24, nexthop: 10.10.0.5}]}
security_groups:
  nodes: {rules: [{protocol: tcp, port: [22, 6443], remote_group: nodes, description: Peers}]}
server_groups:
  apart: {policy: anti-affinity}
volumes:
  data: {count: 2, size: 1, metadata: {tier: gold}}
load_balancers:
  api: {subnet: nodes, listeners: {api: {port: 6443, members: ["control[*]"], monitor: {type: tcp}}}}
servers:
  control:
    count: 2
    image: {name: "cirros*", newest: true}
    flavor: m1.tiny
    key_name: ops
    server_group: apart
    boot_volume: {size: 1}
    volumes: [data]
    networks: [{network: nodes, security_groups: [nodes]}]
    user_data: "join ${this.ip} ${server.control[*].ip}"
floating_ips:
  api: {network: public, load_balancer: api}
outputs:
  api: https://${floating_ip.api.ip}:6443
