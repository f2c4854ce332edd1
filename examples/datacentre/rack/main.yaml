# One rack: a block of each family, so that one route covers it, and three dual-stack VLANs.
version: "1.2"
variables:
  site: null
  number: null
  vlans: {data: 24, mgmt: 26, storage: 25} # the length of each one's IPv4 subnet

subnet_pools:
  rack-v4: {parent: site-v4, prefixlen: 22}
  rack-v6: {parent: site-v6, prefixlen: 56}

networks:
  vlan:
    for_each: ${var.vlans}
    name: ${var.site}-r${var.number}-${each.key}
    network_type: vlan
    physical_network: ${var.site}

subnets:
  v4:
    for_each: ${var.vlans}
    network: vlan
    subnet_pool: rack-v4
    prefixlen: ${each.value}
    reserve: {first: 10} # for the gateway and the switches
  v6: {for_each: "${var.vlans}", network: vlan, subnet_pool: rack-v6, reserve: {first: 15}}
