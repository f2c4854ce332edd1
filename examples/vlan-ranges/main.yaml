# Each project draws on its own VLANs first, and on Neutron's configured ranges after that.
version: "1.2"
stack: vlan-ranges

site:
  ml2_conf: etc/ml2_conf.ini
  unique_prefixes: [10.0.0.0/8]

segment_ranges:
  finance: {project: finance, network_type: vlan, physical_network: physnet1, minimum: 100, maximum: 109}
  research: {project: research, network_type: vlan, physical_network: physnet1, minimum: 110, maximum: 119}

networks:
  books: {project: finance}
  payroll: {project: finance}
  lab: {project: research}
  guests: {project: visitors} # no range of its own: the first shared VLAN outside the others'
  overlay: {project: visitors, network_type: vxlan}
