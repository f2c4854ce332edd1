"""What ML2/OVN does beyond Neutron's own rules."""
