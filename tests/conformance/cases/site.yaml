# Segments, MTUs and the site.

- name: provider attributes that contradict each other are refused in one run
  rules: [NET-3]
  steps:
    - config: |
        networks:
          a: {segmentation_id: 5}
          b: {physical_network: p}
          c: {network_type: flat}
          d: {network_type: flat, physical_network: p, segmentation_id: 5}
          e: {network_type: vlan, segmentation_id: 5}
          f: {network_type: vlan, physical_network: p, segmentation_id: 4095}
          g: {network_type: vxlan, physical_network: p, segmentation_id: 5}
          h: {network_type: vxlan, segmentation_id: 16777216}
          i: {network_type: local, segmentation_id: 5}
      refused: [network.a, network.b, network.c, network.d, network.e, network.f, network.g, network.h, network.i]

- name: an own range of any type goes before a shared one
  rules: [SEG-7]
  steps:
    - config: |
        segment_ranges:
          all: {network_type: vlan, physical_network: p, minimum: 100, maximum: 109}
          gre: {network_type: gre, minimum: 1, maximum: 1, project: default}
          vx: {network_type: vxlan, minimum: 7, maximum: 7, shared: false}
        networks: {n1: {}, n2: {}, n10: {}}
      warns: [network.n10]
      expect:
        segment_range.vx: {project: default, shared: false}
        segment_range.all: {project: null, shared: true}
        network.n1: {network_type: vxlan, segmentation_id: 7, physical_network: null}
        network.n2: {network_type: gre, mtu: 1458}
        network.n10: {segmentation_id: 100}

- name: ranges go by physical network and then minimum, unless the network names one
  rules: [SEG-6]
  steps:
    - config: |
        segment_ranges:
          a: {network_type: vlan, physical_network: q, minimum: 1, maximum: 9}
          b: {network_type: vlan, physical_network: p, minimum: 200, maximum: 200}
          c: {network_type: vlan, physical_network: p, minimum: 100, maximum: 100}
        networks: {a: {network_type: vlan, physical_network: q}, b: {}, c: {network_type: vlan}, d: {}}
      expect: {network.a: {segmentation_id: 1}, network.b: {segmentation_id: 100}, network.c: {segmentation_id: 200}, network.d: {segmentation_id: 2}}

- name: a named id ignores ranges, with a warning in another project's
  rules: [SEG-8, SEG-9]
  steps:
    - files: &named {n.yaml: "networks: {a: {network_type: vxlan, segmentation_id: 5}, b: {network_type: vxlan, segmentation_id: 50}}"}
      config: "segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9, project: other}}"
      warns: [network.a, other]
      expect: {segment_range.r: {used: {"5": default}, available: [[1, 4], [6, 9]]}}
    - {files: *named, config: "segment_ranges: {}", refused: [segment_range.r, "5"]}

- name: a local network stays local when a range comes
  rules: [SEG-7]
  steps:
    - {config: "networks: {n: {}}"}
    - {config: "{networks: {n: {}}, segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}}", changes: {segment_range.r: create}}
    - config: "{networks: {n: {network_type: vxlan}}, segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}}"
      changes: {network.n: replace}
      expect: {network.n: {segmentation_id: 1, mtu: 1450}}

- name: a range in use can move and shed its free end, but not be replaced
  rules: [SEG-9]
  steps:
    - {files: &one {n.yaml: "networks: {n: {}}"}, config: "segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}"}
    - {files: *one, config: "segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9, project: default}}", refused: [segment_range.r]}
    - {files: *one, config: "segment_ranges: {s: {network_type: vxlan, minimum: 1, maximum: 9}}", refused: [segment_range.r]}
    - {files: *one, config: "segment_ranges: {s: {network_type: vxlan, minimum: 1, maximum: 9, moved_from: r}}", changes: {segment_range.s: update}}
    - files: *one
      config: "segment_ranges: {s: {network_type: vxlan, minimum: 1, maximum: 4}, a: {network_type: vxlan, minimum: 5, maximum: 9}}"
      order: [[update segment_range.s, create segment_range.a]]

- name: an MTU that is left out follows the site, and 0 is the default
  rules: [NET-1]
  steps:
    - config: &mtus |
        variables: {mtu: 1500}
        site: {mtu: "${var.mtu}"}
        networks: {a: {network_type: vxlan, segmentation_id: 1}, b: {network_type: gre, segmentation_id: 1, mtu: 0}, c: {mtu: 1400}}
    - {config: *mtus, args: [--var, mtu=9000], changes: {network.a: update, network.b: update}, expect: {network.a: {mtu: 8950}, network.b: {mtu: 8958}}}

- name: ml2_conf.ini sets MTUs and flat networks, and the site's keys win
  rules: [NET-1, SEG-4]
  steps:
    - files: &ini
        etc/ml2.ini: |
          [ml2]
          tenant_network_types = flat,geneve,vxlan
          path_mtu = 1600
          physical_network_mtus = slow:1400
          [ml2_type_flat]
          flat_networks = slow,fast
          [ml2_type_geneve]
          vni_ranges = 1:9
          max_header_size = 38
          [ml2_type_vxlan]
          vni_ranges = 20:29
      config: |
        site: {ml2_conf: etc/ml2.ini, mtu: 9000}
        networks: {a: {}, slow: {network_type: flat, physical_network: slow}, fast: {network_type: flat, physical_network: fast}}
      expect: {network.a: {network_type: geneve, mtu: 1542}, network.slow: {mtu: 1400}, network.fast: {mtu: 9000}}
    - files: *ini
      config: "{site: {ml2_conf: etc/ml2.ini, project_network_types: [vxlan]}, networks: {b: {}}}"
      expect: {network.b: {segmentation_id: 20, mtu: 1450}, "segment_range.default[vxlan:20]": {default: true, shared: true}}
    - {files: *ini, config: "{site: {ml2_conf: etc/ml2.ini}, networks: {c: {network_type: flat, physical_network: other}}}", refused: [other]}
    - {config: "site: {ml2_conf: etc/ml2.ini}", refused: [etc/ml2.ini], line: 1}

- name: there is one default network, and the place can pass in one plan
  rules: [NET-4]
  steps:
    - {config: "networks: {a: {external: true}, b: {external: true, is_default: true}}"}
    - {config: "networks: {a: {external: true, is_default: true}, b: {external: true, is_default: true}}", refused: [network.a, network.b]}
    - {config: "networks: {a: {external: true, is_default: true}, b: {external: true}}", order: [[update network.b, update network.a]]}

- name: more DHCP addresses evict nobody
  rules: [IP-12]
  steps:
    - config: &agents |
        variables: {dhcp: 1, ports: 1}
        site: {dhcp_addresses: "${var.dhcp}"}
        networks: {n: {}}
        subnets: {s: {network: n, cidr: 10.0.0.0/24}}
        ports: {p: {network: n, count: "${var.ports}"}}
    - {config: *agents, args: [--var, dhcp=3, --var, ports=2], changes: {"port.p[2]": create}, expect: {"port.p[2]": {addresses: [10.0.0.6]}}}
