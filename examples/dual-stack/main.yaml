# Every interface gets both families. Under SLAAC the IPv6 address follows from the planned MAC.
version: "1.2"
stack: dual-stack
site: {unique_prefixes: [10.0.0.0/8, "2001:db8::/32"]}

subnet_pools:
  v4: {prefixes: [10.0.0.0/16], default_prefixlen: 24}
  v6: {prefixes: ["2001:db8::/48"]}

networks:
  front: {}
  back: {}

subnets:
  front-v4: {network: front, subnet_pool: v4}
  front-v6: {network: front, subnet_pool: v6, ipv6_address_mode: slaac, ipv6_ra_mode: slaac}
  back-v4: {network: back, subnet_pool: v4}
  back-v6: {network: back, subnet_pool: v6, ipv6_address_mode: dhcpv6-stateful, ipv6_ra_mode: dhcpv6-stateful}

routers:
  core: {subnets: [front-v4, front-v6, back-v4, back-v6]}

servers:
  proxy: {image: debian-12, flavor: m1.small, networks: [front, back]}
  db: {image: debian-12, flavor: m1.large, networks: [back]}
